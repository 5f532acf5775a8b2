// `tracebraid._native`, the only file that knows Python's API. The package in tracebraid/ gives it its public form.
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <future>
#include <tracebraid/builtin.hpp>
#include <tracebraid/error.hpp>
#include <tracebraid/files.hpp>
#include <tracebraid/text.hpp>

#include "tools/python/arrow.hpp"
#include "tools/python/frame.hpp"
#include "tools/python/sources.hpp"
#include "tools/shared/request/passes.hpp"
#include "tools/shared/request/state.hpp"
#include "tools/shared/request/watching.hpp"
#include "tools/shared/request/why.hpp"

namespace tracebraid::python {
namespace {

namespace py = pybind11;
using tools::PassOptions;
using WithoutLock = py::call_guard<py::gil_scoped_release>;

/// Only this thread runs Python's signal handlers.
unsigned long main_thread = 0;

py::object from_errors_module(const char* name) { return py::module_::import("tracebraid._errors").attr(name); }

void translate(std::exception_ptr failure) {
  try {
    std::rethrow_exception(std::move(failure));
  } catch (const UsageError& error) {
    PyErr_SetString(from_errors_module("UsageError").ptr(), valid_utf8(error.what()).c_str());
  } catch (const Error& error) {
    PyErr_SetString(from_errors_module("Error").ptr(), valid_utf8(error.what()).c_str());
  } catch (const std::filesystem::filesystem_error& error) {
    PyErr_SetString(from_errors_module("Error").ptr(), valid_utf8(error.what()).c_str());
  }
}

// These may be called on any thread, with or without the interpreter's lock.

void check_interrupt() {
  if (PyThread_get_thread_ident() != main_thread) return;
  const py::gil_scoped_acquire lock;
  if (PyErr_CheckSignals() != 0) throw py::error_already_set{};
}

/// Arrow can carry only a message, which its consumer raises as an error of its own. So that `except Exception` does
/// not swallow Ctrl-C, the handler's exception is raised too, as soon as Python code runs again.
void check_interrupt_for_arrow() {
  try {
    check_interrupt();
  } catch (const py::error_already_set& raised) {
    const auto raise = [](void* kept) {
      const std::unique_ptr<py::error_already_set> error{static_cast<py::error_already_set*>(kept)};
      error->restore();
      return -1;
    };
    auto kept = std::make_unique<py::error_already_set>(raised);
    if (Py_AddPendingCall(raise, kept.get()) == 0) std::ignore = kept.release();
    throw Error{"the pass was interrupted"};
  }
}

void warn(const Warning& warning) {
  if (Py_IsInitialized() == 0) return;
  const py::gil_scoped_acquire lock;
  constexpr std::array categories{"DamageWarning", "LossWarning", "TraceWarning"};
  const py::object category = from_errors_module(categories.at(static_cast<std::size_t>(warning.kind)));
  from_errors_module("warn")(valid_utf8(warning.message), category);
}

template <class T>
T wait_interruptibly(std::future<T> future) {
  while (future.wait_for(interrupt_check_period) != std::future_status::ready) check_interrupt();
  return future.get();
}

TraceSet open_traces(const PassOptions& options) {
  std::packaged_task task{[options] { return tools::open_traces(options.inputs, options); }};
  std::future<TraceSet> opened = task.get_future();
  // Unpacking an archive cannot be stopped, so after Ctrl-C it is left to end by itself.
  std::thread{std::move(task)}.detach();
  TraceSet traces = wait_interruptibly(std::move(opened));
  GapWarnings{warn, false}.finish(traces.damage());
  return traces;
}

/// Call it without the interpreter's lock.
Results run_interruptibly(const TraceSet& traces, const Registry& registry, Pass pass) {
  std::packaged_task task{[&](std::stop_token stop) {
    pass.stop = std::move(stop);
    return run(traces, registry, pass);
  }};
  auto finished = task.get_future();
  const std::jthread runner{std::move(task)};
  Results results = wait_interruptibly(std::move(finished));
  GapWarnings{warn, results.counts_ticks}.finish(results.gaps);
  return results;
}

tools::Hooks hooks_of(const PassOptions& options) {
  std::vector<tools::PluginFile> files;
  for (const std::string& library : options.plugins) files.push_back({library, library});
  return tools::Hooks{files};
}

std::shared_ptr<Results> run_stats(const TraceSet& traces, const PassOptions& options) {
  const tools::Hooks hooks = hooks_of(options);
  const py::gil_scoped_release unlocked;
  const std::vector<std::string> chosen = tools::chosen_hooks(options, hooks);
  const Pass pass = tools::make_pass(options, traces, chosen.empty() ? default_hooks(traces) : chosen);
  return std::make_shared<Results>(run_interruptibly(traces, hooks.registry, pass));
}

std::shared_ptr<Results> ask_why(const TraceSet& traces, const PassOptions& options, const std::string& call,
                                 bool lifetime) {
  Results results = run_interruptibly(traces, builtin_hooks(), tools::make_why_pass(options, traces, call, lifetime));
  if (const auto reason = tools::why_no_answer(results)) throw Error{*reason};
  return std::make_shared<Results>(std::move(results));
}

std::shared_ptr<Results> ask_state(const TraceSet& traces, const PassOptions& options,
                                   const std::vector<std::string>& moments) {
  return std::make_shared<Results>(tools::states_at(traces, options, moments, run_interruptibly));
}

/// Waits for each interval on a thread of its own, so that Ctrl-C comes through. The wait then goes on, and the next
/// call takes it up.
class Watch {
 public:
  Watch(const PassOptions& options, const std::string& every, const std::string& keep)
      : watching_{std::make_shared<tools::Watching>(options, hooks_of(options), every, keep, stop_.get_token())} {}
  Watch(const Watch&) = delete;
  Watch& operator=(const Watch&) = delete;
  ~Watch() { stop(); }

  /// The results, and the first and last time of their interval. Nothing after the last.
  std::optional<std::tuple<std::shared_ptr<Results>, std::int64_t, std::int64_t>> next() {
    const std::scoped_lock lock{mutex_};
    if (!next_.valid()) {
      std::packaged_task task{[watching = watching_] { return watching->next(); }};
      next_ = task.get_future();
      std::thread{std::move(task)}.detach();
    }
    while (next_.wait_for(interrupt_check_period) != std::future_status::ready) check_interrupt();
    auto results = next_.get();
    if (!results) return std::nullopt;
    GapWarnings{warn, false}.finish(results->gaps);
    const TimeRange range = watching_->pass().range();
    return std::tuple{std::make_shared<Results>(std::move(*results)), range.begin.count(), range.end.count()};
  }

  std::shared_ptr<Results> totals() {
    const std::scoped_lock lock{mutex_};
    if (next_.valid()) throw UsageError{"an interval is still awaited; call stop(), and read the rest first"};
    return std::make_shared<Results>(watching_->totals());
  }

  void stop() { stop_.request_stop(); }

 private:
  std::stop_source stop_;
  std::shared_ptr<tools::Watching> watching_;
  std::mutex mutex_;
  std::future<std::optional<Results>> next_;
};

py::capsule arrow_stream(std::shared_ptr<Source> source) {
  static constexpr const char* name = "arrow_array_stream";
  const auto destroy = [](PyObject* capsule) {
    const std::unique_ptr<ArrowArrayStream> stream{static_cast<ArrowArrayStream*>(PyCapsule_GetPointer(capsule, name))};
    if (stream->release != nullptr) stream->release(stream.get());
  };
  auto reader = std::make_unique<Reader>(std::move(source), Interpreter{check_interrupt_for_arrow, warn}, false);
  return py::capsule{new ArrowArrayStream{export_stream(std::move(reader))}, name, destroy};
}

py::list whole_columns(std::shared_ptr<Source> source) {
  std::vector<WholeColumn> columns;
  {
    const py::gil_scoped_release unlocked;
    Reader reader{std::move(source), {check_interrupt, warn}, true};
    columns = read_whole(reader);
  }
  constexpr std::array type_names{"int64", "uint64", "int128", "real", "boolean", "text", "bytes", "label"};
  py::list all;
  for (const WholeColumn& column : columns) {
    py::list strings;
    for (const std::string& text : column.strings)
      column.schema.type == ColumnType::bytes ? strings.append(py::bytes{text}) : strings.append(py::str{text});
    all.append(py::make_tuple(column.schema.name, type_names.at(static_cast<std::size_t>(column.schema.type)),
                              column.values, column.is_null, strings));
  }
  return all;
}

/// The `member` of each item, as text that Python can decode.
template <class Items, class Member = std::identity>
std::vector<std::string> texts_of(const Items& items, Member member = {}) {
  std::vector<std::string> texts;
  for (const auto& item : items) texts.push_back(valid_utf8(std::invoke(member, item)));
  return texts;
}

void define_options(py::module_& module) {
  py::class_<PassOptions>{module, "Options"}
      .def(py::init())
      .def_readwrite("inputs", &PassOptions::inputs)
      .def_readwrite("threads", &PassOptions::threads)
      .def_readwrite("definitions", &PassOptions::definitions)
      .def_readwrite("architecture", &PassOptions::architecture)
      .def_readwrite("symfs", &PassOptions::symfs)
      .def_readwrite("kallsyms", &PassOptions::kallsyms)
      .def_readwrite("clock_frequency", &PassOptions::clock_frequency)
      .def_readwrite("clock_offsets", &PassOptions::clock_offsets)
      .def_readwrite("clock_drifts", &PassOptions::clock_drifts)
      .def_readwrite("sync", &PassOptions::sync)
      .def_readwrite("begin", &PassOptions::begin)
      .def_readwrite("end", &PassOptions::end)
      .def_readwrite("around", &PassOptions::around)
      .def_readwrite("length", &PassOptions::length)
      .def_readwrite("filter", &PassOptions::filter)
      .def_readwrite("events", &PassOptions::events)
      .def_readwrite("tids", &PassOptions::tids)
      .def_readwrite("pids", &PassOptions::pids)
      .def_readwrite("comms", &PassOptions::comms)
      .def_readwrite("limit", &PassOptions::limit)
      .def_readwrite("from_", &PassOptions::from)
      .def_readwrite("to", &PassOptions::to)
      .def_readwrite("key", &PassOptions::key)
      .def_readwrite("name_by", &PassOptions::name_by)
      .def_readwrite("group_by", &PassOptions::group_by)
      .def_readwrite("value", &PassOptions::value)
      .def_readwrite("hooks", &PassOptions::hooks)
      .def_readwrite("hook_options", &PassOptions::hook_options)
      .def_readwrite("plugins", &PassOptions::plugins);
}

void define_rows(py::module_& module) {
  py::class_<GrowingBuffer, std::shared_ptr<GrowingBuffer>>{module, "Buffer", py::buffer_protocol{}}.def_buffer(
      [](GrowingBuffer& buffer) {
        return py::buffer_info{reinterpret_cast<std::uint8_t*>(buffer.data()),
                               static_cast<py::ssize_t>(buffer.size_bytes())};
      });
  py::class_<Source, std::shared_ptr<Source>>{module, "Source"}
      .def("column_names", [](const Source& source) { return texts_of(source.schema, &ColumnSchema::name); })
      .def("arrow_stream", arrow_stream)
      .def("whole_columns", whole_columns);
}

void define_results(py::module_& module) {
  const auto table_names = [](const Results& results) {
    std::vector<std::string> names;
    for (const Table& table : results.tables) {
      if (table.needs.empty()) names.push_back(valid_utf8(table.name));
    }
    return names;
  };
  py::class_<Results, std::shared_ptr<Results>>{module, "Results"}
      .def("table_names", table_names)
      .def("table",
           [](std::shared_ptr<Results> all, const std::string& name) { return table_source(std::move(all), name); })
      .def("findings", [](const Results& results) { return texts_of(results.findings); })
      .def("notes", [](const Results& results) { return texts_of(results.notes); })
      .def("events", [](const Results& results) { return results.summary.events; })
      .def("lost_events", [](const Results& results) { return results.summary.lost_events; })
      .def("damaged", &Results::damaged);
}

void define_traces(py::module_& module) {
  const auto span = [](const TraceSet& traces) {
    const auto range = traces.span();
    return range ? std::optional{std::pair{range->begin.count(), range->end.count()}} : std::nullopt;
  };
  py::class_<TraceSet>{module, "Traces"}
      .def("event_names", [](const TraceSet& traces) { return texts_of(traces.types(), &EventType::name); })
      .def("counts_ticks", tools::counts_ticks)
      .def("span", span, WithoutLock{})
      .def("events", event_source, WithoutLock{})
      .def("listing", list_source, WithoutLock{})
      .def("stats", run_stats)
      .def("why", ask_why, WithoutLock{})
      .def("state", ask_state, WithoutLock{});
  module.def("open", open_traces, WithoutLock{});
  py::class_<Watch>{module, "Watch"}
      .def(py::init<const PassOptions&, const std::string&, const std::string&>())
      .def("next", &Watch::next, WithoutLock{})
      .def("totals", &Watch::totals, WithoutLock{})
      .def("stop", &Watch::stop);
}

}  // namespace

PYBIND11_MODULE(_native, module) {
  main_thread = py::module_::import("threading").attr("main_thread")().attr("ident").cast<unsigned long>();
  py::register_local_exception_translator(translate);
  // Python does not promise to free every object, and an archive is unpacked for as long as its trace lives.
  Py_AtExit(remove_temporary_paths);
  module.attr("version") = TRACEBRAID_VERSION;
  module.def("default_threads", default_threads);
  define_options(module);
  define_rows(module);
  define_results(module);
  define_traces(module);
}

}  // namespace tracebraid::python
