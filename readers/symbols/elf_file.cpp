#include "readers/symbols/elf_file.hpp"

#include <fcntl.h>
#include <isa-l/igzip_lib.h>
#include <unistd.h>
#include <zstd.h>

#include <algorithm>
#include <span>
#include <utility>

#include "readers/symbols/build_id.hpp"

namespace tracebraid::symbols {
namespace {

/// libelf's own way takes about three times as long, and does not know zstd.
bool expand_section(unsigned codec, std::string_view packed, std::span<std::uint8_t> into) {
  constexpr unsigned zstd_codec = 2;
  if (codec == zstd_codec)
    return ZSTD_decompress(into.data(), into.size(), packed.data(), packed.size()) == into.size();
  const auto state = std::make_unique<inflate_state>();
  isal_inflate_init(state.get());
  state->crc_flag = ISAL_ZLIB;
  state->next_in = reinterpret_cast<std::uint8_t*>(const_cast<char*>(packed.data()));
  state->avail_in = static_cast<std::uint32_t>(packed.size());
  state->next_out = into.data();
  state->avail_out = static_cast<std::uint32_t>(into.size());
  return codec == ELFCOMPRESS_ZLIB && isal_inflate_stateless(state.get()) == ISAL_DECOMP_OK && state->avail_out == 0;
}

}  // namespace

std::string_view ElfFile::Section::bytes() const {
  const Elf_Data* const contents = data();
  if (contents == nullptr || contents->d_buf == nullptr) return {};
  return {static_cast<const char*>(contents->d_buf), contents->d_size};
}

std::unique_ptr<ElfFile> ElfFile::open(const std::filesystem::path& path) {
  // A trace can name any path. Devices, pipes and the files of /proc, whose size is 0, must not even be opened.
  std::error_code error;
  if (std::filesystem::file_size(path, error) < sizeof(Elf32_Ehdr) || error) return nullptr;
  auto file = std::make_unique<ElfFile>();
  file->descriptor_ = ::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (file->descriptor_ < 0) return nullptr;
  file->elf_ = {elfutils().elf_begin(file->descriptor_, ELF_C_READ, nullptr), elfutils().elf_end};
  return file->read_headers() ? std::move(file) : nullptr;
}

std::unique_ptr<ElfFile> ElfFile::from_bytes(std::string bytes) {
  auto file = std::make_unique<ElfFile>();
  file->bytes_ = std::move(bytes);
  file->elf_ = {elfutils().elf_memory(file->bytes_.data(), file->bytes_.size()), elfutils().elf_end};
  return file->read_headers() ? std::move(file) : nullptr;
}

ElfFile::~ElfFile() {
  if (descriptor_ >= 0) ::close(descriptor_);
}

bool ElfFile::read_headers() {
  const Elfutils& api = elfutils();
  if (!elf_ || api.gelf_getehdr(handle(), &header_) == nullptr) return false;
  std::size_t names = 0;
  api.elf_getshdrstrndx(handle(), &names);
  for (Elf_Scn* next = api.elf_getscn(handle(), 0); next != nullptr; next = api.elf_nextscn(handle(), next)) {
    GElf_Shdr header{};
    if (api.gelf_getshdr(next, &header) == nullptr) break;
    sections_.push_back({header, string_at(names, header.sh_name), next});
  }
  return true;
}

std::string ElfFile::build_id() const {
  const void* bytes = nullptr;
  const auto size = elfutils().dwelf_elf_gnu_build_id(handle(), &bytes);
  return size > 0 ? build_id_text({static_cast<const char*>(bytes), static_cast<std::size_t>(size)}) : "";
}

std::vector<ElfFile::Segment> ElfFile::segments() const {
  std::size_t count = 0;
  elfutils().elf_getphdrnum(handle(), &count);
  std::vector<Segment> loaded;
  GElf_Phdr header;
  for (int index = 0; std::cmp_less(index, count) && elfutils().gelf_getphdr(handle(), index, &header) != nullptr;
       ++index) {
    if (header.p_type == PT_LOAD) loaded.push_back({header.p_offset, header.p_filesz, header.p_vaddr});
  }
  return loaded;
}

const ElfFile::Section* ElfFile::section(std::string_view name) const {
  const auto found = std::ranges::find(sections_, name, &Section::name);
  return found != sections_.end() && found->header.sh_type != SHT_NOBITS ? &*found : nullptr;
}

std::string_view ElfFile::string_at(std::size_t section_number, std::size_t offset) const {
  const char* const text = elfutils().elf_strptr(handle(), section_number, offset);
  return text != nullptr ? text : "";
}

bool ElfFile::expand(const Section& section) {
  // DWARF shrinks to about a third, and its usual offsets have 32 bits.
  constexpr std::uint64_t most_ratio = 1000;
  GElf_Shdr header = section.header;
  if ((header.sh_flags & SHF_COMPRESSED) == 0) return true;
  GElf_Chdr compression;
  const std::size_t skipped_bytes = header_.e_ident[EI_CLASS] == ELFCLASS64 ? sizeof(Elf64_Chdr) : sizeof(Elf32_Chdr);
  const std::string_view packed = section.bytes();
  if (packed.size() < skipped_bytes || elfutils().gelf_getchdr(section.handle, &compression) == nullptr) return false;
  const std::size_t size_bytes = compression.ch_size;
  if (size_bytes > ~std::uint32_t{0} || size_bytes / most_ratio > packed.size()) return false;
  Buffer<std::uint8_t>& bytes = expanded_.emplace_back();
  bytes.resize(size_bytes);
  if (!expand_section(compression.ch_type, packed.substr(skipped_bytes), bytes.span())) return false;
  Elf_Data& data = *section.data();
  data.d_buf = bytes.data();
  data.d_size = header.sh_size = size_bytes;
  data.d_type = ELF_T_BYTE;
  header.sh_flags &= ~std::uint64_t{SHF_COMPRESSED};
  return elfutils().gelf_update_shdr(section.handle, &header) != 0;
}

void ElfFile::hide(const Section& section) {
  GElf_Shdr header = section.header;
  header.sh_type = SHT_NOBITS;
  elfutils().gelf_update_shdr(section.handle, &header);
}

void ElfFile::close_descriptor() {
  if (descriptor_ < 0) return;
  elfutils().elf_cntl(handle(), ELF_C_FDDONE);
  ::close(std::exchange(descriptor_, -1));
}

}  // namespace tracebraid::symbols
