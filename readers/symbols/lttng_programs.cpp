#include "readers/symbols/lttng_programs.hpp"

#include <algorithm>
#include <map>

#include "readers/common/own_blocks.hpp"
#include "readers/symbols/address_spaces.hpp"
#include "readers/symbols/binary.hpp"
#include "readers/symbols/build_id.hpp"

namespace tracebraid::symbols {
namespace {

bool lists_binary(const EventType& type) {
  return type.name == "lttng_ust_statedump:bin_info" || type.name == "lttng_ust_lib:load" ||
         type.name == "lttng_ust_dl:dlopen" || type.name == "lttng_ust_dl:dlmopen";
}

/// Each follows the event that lists its binary.
bool gives_build_id(const EventType& type) {
  return type.name.starts_with("lttng_ust_") && type.name.ends_with(":build_id") && type.find("build_id") != nullptr;
}

std::string build_id_in(const Event& event) {
  struct Collector final : FieldVisitor {
    void integer(const FieldType& /*type*/, std::uint64_t value) override { bytes += static_cast<char>(value); }
    void blob(const FieldType& /*type*/, std::span<const std::uint8_t> value) override {
      bytes.assign(value.begin(), value.end());
    }
    std::string bytes;
  } collector;
  event.field("build_id").visit(collector);
  return build_id_text(collector.bytes);
}

std::uint64_t stamp_of(const Event& event) { return static_cast<std::uint64_t>((event.time() - earliest).count()); }

class LttngPrograms final : public SymbolTable {
 public:
  LttngPrograms(const Trace& trace, const OpenOptions& options) : search_{trace, options} {}

  [[nodiscard]] std::optional<Symbol> find(std::uint64_t /*address*/) const override { return std::nullopt; }

  [[nodiscard]] std::optional<Symbol> find_for(const Event& event, std::uint64_t address) const override {
    const Loaded& loaded = *loaded_.get([&] { return load(*event.tracefile().trace); });
    const AddressSpace* const space = loaded.spaces.of(event[loaded.pid].value_or(0), stamp_of(event)).first;
    if (space == nullptr) return std::nullopt;
    // A library is listed only after its constructors have run.
    AddressSpace::Found found = space->find(address, stamp_of(event));
    if (found.mapping == nullptr) found = space->find(address, found.validity.until);
    return found.mapping != nullptr ? found.mapping->code->symbol(address - found.mapping->begin) : std::nullopt;
  }

 private:
  struct Loaded {
    Field<std::optional<std::int64_t>> pid;
    AddressSpaces spaces;
    std::map<FileIdentity, std::unique_ptr<Code>> codes;
  };
  struct Listed {
    std::int64_t pid;
    Mapping mapping;
    FileIdentity file;
    bool is_only_id;
  };

  /// In order of time.
  static std::vector<Listed> read_listings(const Trace& trace, const Loaded& loaded) {
    std::vector<const EventType*> types;
    for (const EventType& type : trace.types) {
      if (lists_binary(type) || gives_build_id(type)) types.push_back(&type);
    }
    const Field<std::optional<std::uint64_t>> base{types, "baddr"};
    const Field<std::optional<std::uint64_t>> size{types, "memsz"};
    const Field<std::optional<std::string>> path{types, "path"};
    std::vector<Listed> all;
    for (OwnBlocks blocks{trace}; const Block* const block = blocks.next();) {
      for (const Record& record : block->records) {
        const Event event = block->event(record);
        const auto begin = event[base];
        if (!begin) continue;
        const bool is_id = gives_build_id(event.type());
        all.push_back({event[loaded.pid].value_or(0),
                       {stamp_of(event), *begin, *begin + event[size].value_or(0)},
                       {event[path].value_or(""), is_id ? build_id_in(event) : ""},
                       is_id});
      }
    }
    std::ranges::stable_sort(all, {}, [](const Listed& one) { return one.mapping.time; });
    return all;
  }

  [[nodiscard]] std::unique_ptr<Loaded> load(const Trace& trace) const {
    auto loaded = std::make_unique<Loaded>();
    std::vector<const EventType*> types;
    for (const EventType& type : trace.types) types.push_back(&type);
    loaded->pid = {types, "$ctx.vpid"};
    std::vector<Listed> all = read_listings(trace, *loaded);
    std::map<std::pair<std::int64_t, std::uint64_t>, Listed*> last_at;
    for (Listed& listed : all) {
      Listed*& last = last_at[{listed.pid, listed.mapping.begin}];
      if (!listed.is_only_id) last = &listed;
      if (listed.is_only_id && last != nullptr) last->file.build_id = listed.file.build_id;
    }
    for (Listed& listed : all) {
      if (listed.is_only_id) continue;
      auto& code = loaded->codes[listed.file];
      if (!code) code = binary_code(listed.file, search_, Counting::from_first_segment);
      listed.mapping.code = code.get();
      loaded->spaces.add_mapping(listed.pid, listed.mapping);
    }
    return loaded;
  }

  FileSearch search_;
  Lazy<std::unique_ptr<Loaded>> loaded_;
};

}  // namespace

std::shared_ptr<const SymbolTable> lttng_program_symbols(const Trace& trace, const OpenOptions& options) {
  const auto listing = std::ranges::find_if(trace.types, lists_binary);
  // With buffers for each process, a trace is one process's.
  if (listing == trace.types.end() || (listing->find("$ctx.vpid") == nullptr && trace.property("vpid").empty()))
    return nullptr;
  return std::make_shared<const LttngPrograms>(trace, options);
}

}  // namespace tracebraid::symbols
