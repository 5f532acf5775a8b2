#include <fmt/core.h>

#include "tests/fuzz/bundle.hpp"
#include "tests/writers/protobuf.hpp"
#include "tests/writers/random_perfetto.hpp"
#include "tests/writers/random_text.hpp"
#include "tests/writers/random_trace.hpp"

namespace {

namespace fs = std::filesystem;

/// The trace in the scratch folder seeds its format's fuzzer, and the files that describe it that of their language.
void write_seed(const fs::path& root, std::string_view format, const std::string& number) {
  std::string bundle;
  for (const auto& entry : fs::recursive_directory_iterator{root / "scratch"}) {
    if (!entry.is_regular_file()) continue;
    const std::string bytes = writers::read_file(entry);
    bundle += fmt::format("{}{}\n{}", file_mark, entry.path().lexically_relative(root / "scratch").string(), bytes);
    const std::string name = fmt::format("{}-{}", format, number);
    if (entry.path().filename() == "metadata")
      writers::write_file(root / (bytes.starts_with('\x1E') ? "fragments" : "tsdl") / name, bytes);
    if (entry.path().extension() == ".xml" || entry.path().extension() == ".event")
      writers::write_file(root / "definitions" / name, bytes);
  }
  writers::write_file(root / format / number, bundle);
  fs::remove_all(root / "scratch");
}

void write_text_seeds(const fs::path& root) {
  const auto write = [&root](const std::string& name, const std::string& text) {
    writers::write_file(root / "scratch/trace", text);
    write_seed(root, "text", name);
  };
  for (unsigned style = 0; style < writers::RandomText::style_count; ++style)
    write(std::to_string(style), writers::RandomText{writers::RandomText::Style(style), style, 12}.text);
  write("page",
        "<html>\n<script class=\"trace-data\" type=\"application/text\">\n# entries-in-buffer/entries-written: "
        "1/2\nCPU:0 [LOST 1 EVENTS]\n"
        " a-1 [000] 1.0: sys_read(fd: 3)\n a-1 [000] 1.0: sys_read -> 0x1\n a-1 [000] 1.0: f <-g\n"
        " a-1 [000] 1.0: tracing_mark_write: B|1|x\n a-1 [000] 1.0: sys_enter: id=1 args=ARRAY[00, 01]\n</script>\n");
  write("samples", "a 1 1.000000: 9 cycles:u: \n\t1f main+0x1 (/a)\n\na 1 1.000001: PERF_RECORD_LOST lost 2\n");
}

/// An export's header, and a slice or an instant of each origin, without the compression that would hide them.
void write_export_seed(const fs::path& root) {
  using writers::Protobuf;
  Protobuf file = Protobuf{}.message(1, Protobuf{}.number(10, 1).message(2000, Protobuf{}.bytes(1, "host")));
  for (unsigned role = 1; role < 12; ++role) {
    const Protobuf begin = Protobuf{}.number(9, 1).bytes(23, "read").message(4, Protobuf{}.number(1, 1).number(4, 2));
    file.message(1, Protobuf{}.number(8, 10 * std::uint64_t{role}).message(11, begin).number(2001, role + 256));
    file.message(1, Protobuf{}.number(8, (10 * std::uint64_t{role}) + 5).message(11, Protobuf{}.number(9, 2)));
  }
  writers::write_file(root / "scratch/trace.pftrace", file.data);
  write_seed(root, "perfetto", "export");
}

void write_seeds(const writers::Format& format, const fs::path& root) {
  for (std::uint64_t seed = 0, count = 0; count < 12; ++seed) {
    writers::RandomTrace trace{format, seed};
    if (trace.recipe.types.size() > 4 || trace.chunks.size() > 4) continue;
    trace.recipe.block_bytes = 512;
    trace.recipe.variant = static_cast<unsigned>(count % format.variants);
    fs::remove_all(root / "scratch");
    try {
      trace.write(format, root / "scratch");
    } catch (const std::length_error&) {
      continue;
    }
    write_seed(root, format.name, std::to_string(count++));
  }
}

}  // namespace

/// Writes a folder of seeds for each fuzzer.
int main(int argc, char** argv) try {
  if (argc != 2) throw std::invalid_argument{"usage: fuzz_seeds FOLDER"};
  const fs::path root = argv[1];
  for (const writers::Format* format : writers::formats()) write_seeds(*format, root);
  write_text_seeds(root);
  for (std::uint64_t seed = 0; seed < 24; ++seed) {
    writers::write_file(root / "scratch/trace.pftrace", writers::RandomPerfetto{seed, 12}.bytes);
    write_seed(root, "perfetto", fmt::format("tracks-{}", seed));
  }
  write_export_seed(root);
  for (std::uint64_t seed = 0; seed < 24; ++seed) {
    writers::RandomTrace::crowded_block(seed, 600).write(writers::ctf, root / "scratch");
    write_seed(root, "ctf", fmt::format("crowded-{}", seed));
  }
  writers::write_file(root / "tsdl/variants",
                      R"(typealias integer { size = 8; } := u8; trace { major = 1; minor = 8; byte_order = be; };
    env { n = 2; }; typedef u8 pair[env.n]; event { name = e; context := struct { u8 n; }; fields := struct {
    enum : u8 { a, b = 1 ... 9 } t; variant <t> { pair a; struct { string s[event.context.n]; } align(16) b; } v[2]; }; };)");
  writers::write_file(root / "formats/marker", "pid %d state #2d%ld ip 0x%lX name %s a #n4u%lu %*d %.3s %pS %pI4");
  writers::write_file(root / "formats/ftrace",
                      "name: x\nID: 7\n\tfield:int common_pid;\toffset:4;\tsize:4;\tsigned:1;\n\tfield:__data_loc "
                      "char[] n;\toffset:8;\tsize:4;\n0x1 : \"%d\"\n");
  writers::write_file(root / "filter/all",
                      R"(name == "ev*1" && !(f1 & 1 << 3 >= -2.5 || $payload.f2[0].f1 != ~0x10) && comm < "a" && cpu)");
  writers::write_file(root / "times/iso", "2024-03-01T14:03:07.25+01:00");
  writers::write_file(root / "times/others", "[14:03:07.000000001]");
  writers::write_file(root / "times/offset", "-200.5ms");
} catch (const std::exception& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 1;
}
