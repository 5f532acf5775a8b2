#pragma once

#include <cstddef>
#include <tuple>
#include <type_traits>
#include <utility>

/// The members of a plain struct, found by the compiler. This is not part of the API.
namespace tracebraid::detail {

inline constexpr std::size_t most_members = 12;

/// Initialises a member of any type. It is only ever named, so it needs no body.
struct AnyMember {
  template <class T>
  operator T() const;
};

/// A struct has as many members as the longest list that can initialise it.
template <class T, std::size_t Count = most_members + 1>
constexpr std::size_t member_count() {
  constexpr bool fits = []<std::size_t... Index>(std::index_sequence<Index...>) {
    return requires { T{(static_cast<void>(Index), AnyMember{})...}; };
  }(std::make_index_sequence<Count>{});
  if constexpr (fits || Count == 0) {
    return Count;
  } else {
    return member_count<T, Count - 1>();
  }
}

template <std::size_t Count>
using MemberCount = std::integral_constant<std::size_t, Count>;

#define TRACEBRAID_TIE(count, ...)                              \
  auto tie_members(auto& value, MemberCount<count> /*count*/) { \
    auto& [__VA_ARGS__] = value;                                \
    return std::tie(__VA_ARGS__);                               \
  }
TRACEBRAID_TIE(1, a)
TRACEBRAID_TIE(2, a, b)
TRACEBRAID_TIE(3, a, b, c)
TRACEBRAID_TIE(4, a, b, c, d)
TRACEBRAID_TIE(5, a, b, c, d, e)
TRACEBRAID_TIE(6, a, b, c, d, e, f)
TRACEBRAID_TIE(7, a, b, c, d, e, f, g)
TRACEBRAID_TIE(8, a, b, c, d, e, f, g, h)
TRACEBRAID_TIE(9, a, b, c, d, e, f, g, h, i)
TRACEBRAID_TIE(10, a, b, c, d, e, f, g, h, i, j)
TRACEBRAID_TIE(11, a, b, c, d, e, f, g, h, i, j, k)
TRACEBRAID_TIE(12, a, b, c, d, e, f, g, h, i, j, k, l)
#undef TRACEBRAID_TIE

/// A tuple of references. A binding must name every member, so a wrong count cannot compile.
template <class T>
auto members_of(T& value) {
  if constexpr (std::is_empty_v<T>) {
    return std::tuple{};
  } else {
    constexpr std::size_t count = member_count<std::remove_const_t<T>>();
    static_assert(count <= most_members, "this struct has over 12 members: group some of them in another");
    return tie_members(value, MemberCount<count>{});
  }
}

template <class T>
concept TupleLike = requires { std::tuple_size<T>::value; };

}  // namespace tracebraid::detail
