#include "engine/merge/word_merge.hpp"

#include <bit>
#include <vector>

#include "engine/support/vectors.hpp"

#ifdef __x86_64__
#include <immintrin.h>
#endif

// Highway would write the vector code once for all widths, but loading its library takes 5 ms.
// NOLINTBEGIN(portability-simd-intrinsics)

namespace tracebraid {
namespace {

using Word = std::uint64_t;

/// Merges from one place in the result, upwards or downwards.
///
/// `Step::take<Least>` writes the least, or the greatest, `width` words of two groups of as many, and returns how many
/// came from the first.
template <class Step, bool Rises>
struct Chain {
  const Word* one;
  const Word* other;
  Word* out;

  void advance() {
    constexpr std::ptrdiff_t width = Step::width;
    constexpr std::ptrdiff_t behind = Rises ? 0 : width;
    constexpr std::ptrdiff_t sign = Rises ? 1 : -1;
    const auto taken =
        static_cast<std::ptrdiff_t>(Step::template take<Rises>(one - behind, other - behind, out - behind));
    one += sign * taken;
    other += sign * (width - taken);
    out += sign * width;
  }
};

/// How many of the least `count` words come from `one`.
std::size_t share_of_least(std::span<const Word> one, std::span<const Word> other, std::size_t count) {
  std::size_t share = count - std::min(count, other.size());
  for (std::size_t open = std::min(count, one.size()) - share; open != 0; open /= 2) {
    const std::size_t probe = share + (open / 2);
    share += (open - (open / 2)) * static_cast<std::size_t>(one[probe] < other[count - probe - 1]);
  }
  return share;
}

/// Each step of a chain waits for the one before. So chains start at both ends and, where that pays for finding it, in
/// the middle. Where they meet, they write the same words twice.
template <class Step>
void merge_in_chains(std::span<const Word> one, std::span<const Word> other, Word* out) {
  const std::size_t count = one.size() + other.size();
  Chain<Step, true> front{one.data(), other.data(), out};
  Chain<Step, false> back{one.data() + one.size(), other.data() + other.size(), out + count};
  if (count < 32 * Step::width) {
    for (std::size_t done = 0; done < count; done += 2 * Step::width) {
      front.advance();
      back.advance();
    }
    return;
  }
  const std::size_t half = count / 2;
  const std::size_t share = share_of_least(one, other, half);
  Word* const middle = out + half;
  Chain<Step, true> up{one.data() + share, other.data() + (half - share), middle};
  Chain<Step, false> down{up.one, up.other, middle};
  for (std::size_t done = 0; done < count - half; done += 2 * Step::width) {
    front.advance();
    down.advance();
    up.advance();
    back.advance();
  }
}

struct Plain {
  static constexpr std::size_t width = 1;

  template <bool Least>
  static std::size_t take(const Word* one, const Word* other, Word* out) {
    const bool takes_one = Least ? *one < *other : *one > *other;
    *out = Least ? std::min(*one, *other) : std::max(*one, *other);
    return static_cast<std::size_t>(takes_one);
  }
};

#ifdef __x86_64__

// With one group reversed, the lane-wise minima are the least half. They rise and then fall, and a bitonic network
// sorts such a sequence by comparing lanes half the width apart, then a quarter, and so on.

struct Avx2 {
  static constexpr std::size_t width = 4;

  template <int UpperLanes>
  [[gnu::target("avx2")]] static __m256d order(__m256d words, __m256d partners) {
    return _mm256_blend_pd(_mm256_min_pd(words, partners), _mm256_max_pd(words, partners), UpperLanes);
  }
  template <bool Least>
  [[gnu::target("avx2,popcnt")]] static std::size_t take(const Word* one, const Word* other, Word* out) {
    const __m256d first = _mm256_loadu_pd(reinterpret_cast<const double*>(one));
    const __m256d second =
        _mm256_permute4x64_pd(_mm256_loadu_pd(reinterpret_cast<const double*>(other)), 0b00'01'10'11);
    __m256d taken = Least ? _mm256_min_pd(first, second) : _mm256_max_pd(first, second);
    taken = order<0b1100>(taken, _mm256_permute2f128_pd(taken, taken, 1));
    taken = order<0b1010>(taken, _mm256_permute_pd(taken, 0b0101));
    _mm256_storeu_pd(reinterpret_cast<double*>(out), taken);
    const int wins = _mm256_movemask_pd(_mm256_cmp_pd(first, second, Least ? _CMP_LT_OQ : _CMP_GT_OQ));
    return static_cast<std::size_t>(std::popcount(static_cast<unsigned>(wins)));
  }
};

struct Avx512 {
  static constexpr std::size_t width = 8;
  using Words [[gnu::vector_size(64)]] = long long;

  [[gnu::target("avx512f")]] static Words order(Words words, Words partners, __mmask8 upper_lanes) {
    return _mm512_mask_max_epi64(words < partners ? words : partners, upper_lanes, words, partners);
  }
  template <bool Least>
  [[gnu::target("avx512f,popcnt")]] static std::size_t take(const Word* one, const Word* other, Word* out) {
    const Words first = _mm512_loadu_si512(one);
    const Words rising = _mm512_loadu_si512(other);
    const Words second = __builtin_shufflevector(rising, rising, 7, 6, 5, 4, 3, 2, 1, 0);
    Words taken = (Least ? first < second : first > second) ? first : second;
    taken = order(taken, __builtin_shufflevector(taken, taken, 4, 5, 6, 7, 0, 1, 2, 3), 0b1111'0000);
    taken = order(taken, __builtin_shufflevector(taken, taken, 2, 3, 0, 1, 6, 7, 4, 5), 0b1100'1100);
    taken = order(taken, __builtin_shufflevector(taken, taken, 1, 0, 3, 2, 5, 4, 7, 6), 0b1010'1010);
    _mm512_storeu_si512(out, taken);
    const unsigned wins = Least ? _mm512_cmplt_epi64_mask(first, second) : _mm512_cmpgt_epi64_mask(first, second);
    return static_cast<std::size_t>(std::popcount(wins));
  }
};

[[gnu::target("avx2,popcnt"), gnu::flatten]] void merge_with_avx2(std::span<const Word> one,
                                                                  std::span<const Word> other, Word* out) {
  merge_in_chains<Avx2>(one, other, out);
}

[[gnu::target("avx512f,popcnt"), gnu::flatten]] void merge_with_avx512(std::span<const Word> one,
                                                                       std::span<const Word> other, Word* out) {
  merge_in_chains<Avx512>(one, other, out);
}

#endif

}  // namespace

std::span<const WordMerge> WordMerge::supported() {
  static const std::vector<WordMerge> all = [] {
    std::vector<WordMerge> found;
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx512f")) found.push_back({"avx512", merge_with_avx512});
    if (__builtin_cpu_supports("avx2")) found.push_back({"avx2", merge_with_avx2});
#endif
    found.push_back({"plain", merge_in_chains<Plain>});
    return found;
  }();
  return all;
}

const WordMerge& WordMerge::chosen() { return may_use_vectors() ? supported().front() : supported().back(); }

}  // namespace tracebraid

// NOLINTEND(portability-simd-intrinsics)
