#pragma once

#include <ranges>
#include <tuple>
#include <utility>

#pragma GCC visibility push(default)

namespace tracebraid {

/// Adds `from` to `into`, as the results of two workers are added up.
///
/// It takes integers and times, anything with a `merge` of its own such as a `Histogram`, and maps, arrays, vectors,
/// pairs and tuples of those. Maps are added up key by key, and the others place by place.
template <class T>
void add_up(T& into, const T& from) {
  if constexpr (requires { typename T::mapped_type; }) {
    for (const auto& [key, value] : from) add_up(into[key], value);
  } else if constexpr (requires { into.merge(from); }) {
    into.merge(from);
  } else if constexpr (std::ranges::random_access_range<T>) {
    static_assert(!std::same_as<std::ranges::range_value_t<T>, char>, "strings do not add up: write a merge function");
    if constexpr (requires { into.resize(0); }) {
      if (into.size() < from.size()) into.resize(from.size());
    }
    for (std::size_t index = 0; index < from.size(); ++index) add_up(into[index], from[index]);
  } else if constexpr (requires { std::tuple_size<T>::value; }) {
    [&]<std::size_t... Index>(std::index_sequence<Index...>) {
      (add_up(std::get<Index>(into), std::get<Index>(from)), ...);
    }(std::make_index_sequence<std::tuple_size_v<T>>{});
  } else {
    static_assert(!std::floating_point<T>, "a sum of reals depends on its order: use an integer and a smaller unit");
    static_assert(requires { into += from; }, "this type does not add up: give it a merge(const T&)");
    into += from;
  }
}

}  // namespace tracebraid

#pragma GCC visibility pop
