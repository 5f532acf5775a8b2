#include "readers/relay/relay_source.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <thread>
#include <tracebraid/error.hpp>
#include <tracebraid/text.hpp>

#include "engine/support/limits.hpp"
#include "readers/live/sources.hpp"
#include "readers/relay/client.hpp"
#include "readers/relay/kept_trace.hpp"

namespace tracebraid::relay {
namespace {

constexpr std::uint64_t most_bytes_at_once = 32 * limits::mebibyte;

struct Address {
  std::string relay, port = "5344", host, session;
};

Address parse_address(const std::string& text) {
  std::vector<std::string> parts = split(text.substr(text.find("://") + 3), "/");
  if (parts.size() > 1 && parts.back().empty()) parts.pop_back();
  Address address;
  address.relay = parts.front();
  if (const auto colon = address.relay.rfind(':'); colon != std::string::npos && !address.relay.ends_with(']')) {
    address.port = address.relay.substr(colon + 1);
    address.relay.resize(colon);
  }
  address.relay = trimmed(address.relay, "[]");
  const bool has_session = parts.size() == 4 && parts[1] == "host";
  if (address.relay.empty() || (parts.size() != 1 && !has_session))
    throw UsageError{printable(text) + ": expected net://RELAY[:PORT]/host/HOST/SESSION; net://RELAY lists them"};
  if (has_session) std::tie(address.host, address.session) = std::tie(parts[2], parts[3]);
  return address;
}

/// A name from the relay must not choose where a file lies.
std::string file_name_of(const StreamInfo& stream) {
  std::string name = stream.channel.substr(0, 100);
  std::ranges::replace_if(name, [](unsigned char letter) { return std::isalnum(letter) == 0 && letter != '-'; }, '_');
  return name;
}

/// Follows one LTTng session. To the relay that is several of one name: the kernel's, and one for each word size.
///
/// It always asks about the stream that is furthest behind, since only that one can complete more time. So a backlog
/// is fetched in the order of time, and an idle session costs few requests.
class RelaySource final : public LiveSource {
 public:
  RelaySource(std::string text, const Connect& connect, Periods periods)
      : text_{std::move(text)},
        address_{parse_address(text_)},
        client_{connect(address_.relay, address_.port)},
        periods_{periods} {
    const std::vector<Session> sessions = client_.sessions();
    attach(sessions);
    if (!known_sessions_.empty()) return;
    std::set<std::string> names;
    for (const Session& one : sessions) {
      if (one.is_live) names.insert(printable(fmt::format("/host/{}/{}", one.host, one.name)));
    }
    throw Error{names.empty() ? "the relay has no live session; create one with lttng create --live, and start it"
                              : fmt::format("name one of the relay's live sessions: {}", fmt::join(names, ", "))};
  }

  Progress wait(const Request& request) override {
    drop_old_packets(request);
    try {
      while (!request.stop.stop_requested() && !poll(request)) std::this_thread::sleep_for(periods_.packets);
      has_ended_ |= request.stop.stop_requested();
      return progress(request, {});
    } catch (const Error& error) {
      has_ended_ = true;
      Gap failure = damage_to(text_, 0, error.what());
      failure.begin = reached_;
      return progress(request, {failure});
    }
  }

  [[nodiscard]] std::optional<std::string> saved_ending() const override { return ""; }
  [[nodiscard]] std::uint64_t save(const std::filesystem::path& path) const override {
    std::filesystem::create_directory(path);
    for (const auto& [id, trace] : traces_)
      std::filesystem::copy(trace.kept.folder(), path / trace.kept.folder().filename());
    return size_bytes();
  }

 private:
  struct Followed {
    Followed(const TemporaryFolder& root, const std::string& name, const std::string& address)
        : kept{root, name, address + "/" + name} {}

    KeptTrace kept;
    std::optional<std::uint64_t> metadata_stream;
    std::set<std::string> stream_names;
    std::size_t open_streams = 0;
    Time reached = earliest;
    bool has_new_packets = false;
  };
  struct Stream {
    std::uint64_t id;
    Followed* trace;
    std::string name;
  };

  void attach(const std::vector<Session>& sessions) {
    for (const Session& one : sessions) {
      if (one.host != address_.host || one.name != address_.session || !known_sessions_.insert(one.id).second) continue;
      const auto streams = client_.attach(one.id);
      if (!streams) continue;
      open_sessions_.insert(one.id);
      add_streams(*streams);
    }
    last_listing_ = std::chrono::steady_clock::now();
  }

  void add_streams(const std::vector<StreamInfo>& streams) {
    for (const StreamInfo& stream : streams) {
      Followed& trace =
          traces_.try_emplace(stream.trace, folder_, fmt::format("trace-{:06}", stream.trace), text_).first->second;
      if (stream.is_metadata) {
        trace.metadata_stream = stream.id;
        fetch_metadata(trace);
        continue;
      }
      std::string name = file_name_of(stream);
      if (!trace.stream_names.insert(name).second) name = fmt::format("{}-{}", stream.id, name);
      streams_.emplace(earliest, Stream{stream.id, &trace, std::move(name)});
      ++trace.open_streams;
    }
    if (streams_.size() > limits::relay_streams.most) throw Error{"the session is " + limits::relay_streams.exceeded()};
  }

  void fetch_metadata(Followed& trace) {
    if (!trace.metadata_stream) return;
    for (std::string bytes; !(bytes = client_.metadata(*trace.metadata_stream)).empty();)
      trace.kept.add_metadata(bytes);
  }

  /// Returns whether there are any.
  bool find_new_streams() {
    const std::size_t earlier = streams_.size();
    if (!open_sessions_.empty() && std::chrono::steady_clock::now() - last_listing_ > periods_.sessions)
      attach(client_.sessions());
    for (const std::uint64_t session : std::set{open_sessions_}) {
      const auto streams = client_.new_streams(session);
      streams ? add_streams(*streams) : void(open_sessions_.erase(session));
    }
    return streams_.size() != earlier;
  }

  /// Returns false if the stream that is furthest behind has nothing new.
  bool advance(const Request& request, std::uint64_t& fetched_bytes) {
    const auto [reached, stream] = *streams_.begin();
    Followed& trace = *stream.trace;
    const Index index = client_.next_index(stream.id);
    if (index.kind == Index::Kind::nothing_yet) return false;
    if (index.kind == Index::Kind::end) {
      streams_.erase(streams_.begin());
      --trace.open_streams;
      return true;
    }
    const std::string packet = index.kind == Index::Kind::packet ? client_.packet(stream.id, index) : "";
    if (index.has_new_metadata || !trace.kept.time_of(index.stream_class, 0)) fetch_metadata(trace);
    const auto end = trace.kept.time_of(index.stream_class, index.end_cycles);
    if (!end && !packet.empty()) throw Error{"the relay has sent a packet that no metadata describes"};
    if (!end || (packet.empty() && *end <= reached)) return false;

    constexpr int files_in_kept_time = 4;
    if (!packet.empty()) trace.kept.add_packet(stream.name, packet, *end, request.keep / files_in_kept_time);
    fetched_bytes += packet.size();
    trace.has_new_packets |= !packet.empty();
    trace.reached = std::max(trace.reached, std::min(*end, latest - Time{2}));
    greatest_ = std::max(greatest_, trace.reached);
    streams_.erase(streams_.begin());
    streams_.emplace(std::max(reached, std::min(*end, greatest_)), stream);
    return true;
  }

  /// Returns whether there is enough to tell.
  bool poll(const Request& request) {
    std::uint64_t fetched_bytes = 0;
    // A new stream starts from its beginning, which may lie before a beacon that has just been read. So time counts as
    // complete only if no stream has appeared after the beacons.
    do {
      while (!streams_.empty() && fetched_bytes < most_bytes_at_once && !request.stop.stop_requested() &&
             advance(request, fetched_bytes)) {
      }
    } while (find_new_streams());
    for (auto& [id, trace] : traces_) {
      if (std::exchange(trace.has_new_packets, false)) fetch_metadata(trace);
    }
    has_ended_ = streams_.empty() && open_sessions_.empty();
    const Time sure = streams_.empty() ? greatest_ : std::max(streams_.begin()->first, earliest + Time{1}) - Time{1};
    const bool has_advanced = sure > reached_;
    reached_ = std::max(reached_, sure);
    return has_ended_ || fetched_bytes >= most_bytes_at_once || (has_advanced && reached_ >= request.wanted);
  }

  [[nodiscard]] std::uint64_t size_bytes() const {
    std::uint64_t size = 0;
    for (const auto& [id, trace] : traces_) size += trace.kept.size_bytes();
    return size;
  }

  void drop_before(Time time) {
    for (auto& [id, trace] : traces_) kept_since_ = std::max(kept_since_, trace.kept.drop_before(time));
    // One stays, so that the traces still show themselves to be live.
    for (auto entry = traces_.begin(); entry != traces_.end() && traces_.size() > 1;) {
      const Followed& trace = entry->second;
      const bool is_past = trace.open_streams == 0 && !trace.stream_names.empty() && trace.reached < time;
      if (is_past) kept_since_ = std::max(kept_since_, trace.reached + Time{1});
      entry = is_past ? traces_.erase(entry) : std::next(entry);
    }
  }

  void drop_old_packets(const Request& request) {
    drop_before(request.keep_from);
    for (Time keep = request.keep / 2; size_bytes() > limits::kept_size.most && keep != Time{} && first_time_;
         keep /= 2)
      drop_before(std::max(request.answered, *first_time_) - keep);
  }

  Progress progress(const Request& request, std::vector<Gap> failures) {
    std::vector<Trace> all;
    std::vector<Trace> late;
    for (auto& [id, followed] : traces_) {
      try {
        if (const Trace* const trace = followed.kept.open(request.answered, late)) all.push_back(*trace);
      } catch (const Error& error) {
        failures.emplace_back(damage_to(text_, 0, error.what())).begin = reached_;
        has_ended_ = true;
      }
    }
    if (reached_ != earliest && request.answered == earliest) {
      first_time_ = std::min(first_time_.value_or(latest), reached_);
      for (const Trace& trace : all) {
        for (const Tracefile& tracefile : trace.tracefiles) {
          if (!tracefile.blocks.empty()) first_time_ = std::min(*first_time_, tracefile.blocks.front().start);
        }
      }
    }
    if (has_ended_ && first_time_) reached_ = std::max(reached_, request.answered + Time{1});

    Progress next{.kept_since = kept_since_, .is_full = size_bytes() > limits::kept_size.most, .has_ended = has_ended_};
    if (first_time_) next.complete = {*first_time_, reached_};
    const TimeRange span = live::live_span_of(next.complete.value_or(TimeRange{Time{}, Time{}}), has_ended_);
    for (auto* traces : {&all, &late}) {
      for (Trace& trace : *traces) trace.live_span = span;
    }
    next.traces = TraceSet{std::move(all), std::move(failures)};
    if (!late.empty()) next.late = TraceSet{std::move(late)};
    return next;
  }

  std::string text_;
  Address address_;
  Client client_;
  Periods periods_;
  TemporaryFolder folder_;

  std::set<std::uint64_t> known_sessions_, open_sessions_;
  std::chrono::steady_clock::time_point last_listing_;
  std::map<std::uint64_t, Followed> traces_;
  std::multimap<Time, Stream> streams_;  ///< By the time before which each has nothing more.
  std::optional<Time> first_time_;
  Time reached_ = earliest;  ///< All streams are complete up to here.
  Time greatest_ = earliest;
  Time kept_since_ = earliest;
  bool has_ended_ = false;
};

}  // namespace

std::unique_ptr<LiveSource> open_session(const std::string& address, const Connect& connect, Periods periods) {
  try {
    return std::make_unique<RelaySource>(address, connect, periods);
  } catch (const UsageError&) {
    throw;
  } catch (const Error& error) {
    throw FileError{address, error.what()};
  }
}

}  // namespace tracebraid::relay
