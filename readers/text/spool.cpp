#include "readers/text/spool.hpp"

#include "engine/decode/layout.hpp"

namespace tracebraid::text {
namespace {

class SpoolDecoder final : public Decoder {
 public:
  SpoolDecoder(std::shared_ptr<const Spool> spool, const Catalog::Types& types, std::size_t head_bytes)
      : spool_{std::move(spool)}, head_bytes_{head_bytes} {
    for (const std::uint32_t index : types.index) {
      const auto& layout = types.types[index].layout;
      shapes_.push_back({index, layout->tail_bits, layout->is_fixed() ? nullptr : layout});
    }
  }

  void decode(Block& block) const override {
    const std::size_t head_bytes = head_bytes_;
    const std::uint64_t header_bits = 8 * (head_bytes + sizeof(Shape::id));
    block.resize(block.info().size_bytes);
    spool_->read(block.info().token, block.bytes.span());
    EventWriter writer{block};
    for (Walker walker{block.data, 0, block.bytes.size() * 8}; walker.position < walker.end;) {
      std::uint8_t* const header = block.bytes.data() + (walker.position / 8);
      const StoredShape& shape = shapes_.at(load<std::uint16_t>(header + head_bytes, native_order));
      // A shape's id depends on which thread met it first, and `info --dump` shows these bytes.
      put(static_cast<std::uint16_t>(shape.type), header + head_bytes);
      walker.advance(header_bits);
      const std::uint64_t begin_bits = walker.position;
      shape.varying == nullptr ? walker.advance(shape.fixed_bits) : shape.varying->skip(walker);
      writer.add(load<std::uint64_t>(header, native_order), shape.type, begin_bits, walker.position);
    }
  }

 private:
  struct StoredShape {
    std::uint32_t type;
    std::uint64_t fixed_bits;
    std::shared_ptr<const Layout> varying;  ///< Null if all its records have `fixed_bits`.
  };

  std::shared_ptr<const Spool> spool_;
  std::size_t head_bytes_;
  std::vector<StoredShape> shapes_;  ///< By id.
};

}  // namespace

std::uint64_t line_offset_of(const Event& event) {
  const std::uint8_t* const place = event.place.fields - sizeof(Shape::id) - sizeof(LineOffset);
  return Block::of(event).info().offset_bytes + load<LineOffset>(place, native_order);
}

std::shared_ptr<const Decoder> spool_decoder(std::shared_ptr<const Spool> spool, const Catalog::Types& types,
                                             const Outline& outline) {
  return std::make_shared<const SpoolDecoder>(std::move(spool), types, record_head_bytes(outline));
}

}  // namespace tracebraid::text
