#pragma once

#include <cstdint>
#include <deque>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/support/buffer.hpp"
#include "readers/symbols/elfutils.hpp"

namespace tracebraid::symbols {

/// An open ELF file. It is read with `pread`, like a trace. Only one thread may use it at a time.
class ElfFile {
 public:
  struct Section {
    GElf_Shdr header;
    std::string_view name;
    Elf_Scn* handle;

    /// Null if it cannot be read.
    [[nodiscard]] Elf_Data* data() const { return elfutils().elf_getdata(handle, nullptr); }
    [[nodiscard]] std::string_view bytes() const;
  };
  /// Code or data that is loaded from the file.
  struct Segment {
    std::uint64_t offset_bytes;
    std::uint64_t size_bytes;
    std::uint64_t address;
  };

  /// Both return null for anything but ELF.
  static std::unique_ptr<ElfFile> open(const std::filesystem::path& path);
  static std::unique_ptr<ElfFile> from_bytes(std::string bytes);

  ElfFile() = default;
  ElfFile(const ElfFile&) = delete;
  ElfFile& operator=(const ElfFile&) = delete;
  ~ElfFile();

  [[nodiscard]] Elf* handle() const { return elf_.get(); }
  [[nodiscard]] int descriptor() const { return descriptor_; }
  [[nodiscard]] unsigned machine() const { return header_.e_machine; }
  /// In hexadecimal; empty if it has none.
  [[nodiscard]] std::string build_id() const;
  [[nodiscard]] std::vector<Segment> segments() const;
  /// By their numbers.
  [[nodiscard]] const std::vector<Section>& sections() const { return sections_; }
  /// Null if there is none, or if its contents were stripped.
  [[nodiscard]] const Section* section(std::string_view name) const;
  [[nodiscard]] std::string_view string_at(std::size_t section_number, std::size_t offset) const;

  // These change what libelf shows of a section, and not the file.

  /// Returns false if it is compressed, and damaged or past a limit.
  bool expand(const Section& section);
  static void hide(const Section& section);

  /// A profile can hold more binaries than a process may keep open. What has been read stays valid.
  void close_descriptor();

 private:
  bool read_headers();

  int descriptor_ = -1;
  std::string bytes_;
  std::deque<Buffer<std::uint8_t>> expanded_;
  std::unique_ptr<Elf, int (*)(Elf*)> elf_{nullptr, nullptr};
  GElf_Ehdr header_{};
  std::vector<Section> sections_;
};

}  // namespace tracebraid::symbols
