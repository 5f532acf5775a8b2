#include "engine/decode/bits.hpp"

#include <gtest/gtest.h>
// After GoogleTest, which it needs.
#include <rapidcheck/gtest.h>

#include <array>

namespace tracebraid {
namespace {

RC_GTEST_PROP(LoadBits, AgreesWithReadingOneBitAtATime, (std::array<std::uint8_t, 24> bytes, bool is_big)) {
  const unsigned position = *rc::gen::inRange(0U, 64U);
  const unsigned width = 1 + (*rc::gen::resize(100, rc::gen::inRange(0U, 64U)));
  std::uint64_t expected = 0;
  for (unsigned bit = 0; bit < width; ++bit) {
    const unsigned at = position + bit;
    const std::uint64_t value = bytes[at / 8] >> (is_big ? 7 - (at % 8) : at % 8) & 1U;
    expected |= value << (is_big ? width - 1 - bit : bit);
  }
  RC_ASSERT(load_bits(bytes.data(), position, width, is_big ? ByteOrder::big : ByteOrder::little) == expected);
}

TEST(ExtendCounter, CarriesIntoTheHighBitsWhenTheLowBitsWrap) {
  EXPECT_EQ(extend_counter(0x7'FFF0, 0xFFFE, 0xFFFF), 0x7'FFFEU);
  EXPECT_EQ(extend_counter(0x7'FFFE, 0x0003, 0xFFFF), 0x8'0003U);
}

}  // namespace
}  // namespace tracebraid
