#pragma once

#include <functional>
#include <optional>
#include <ranges>
#include <tracebraid/error.hpp>
#include <tracebraid/internal/members.hpp>

#pragma GCC visibility push(default)

/// What a mergeable hook's totals are made of.
namespace tracebraid {

/// Adds `from` to `into`, as the totals of two workers are added up.
///
/// It takes integers, times, sets, and anything with a `merge` of its own, such as a `Histogram`. Maps of those are
/// added up key by key; arrays, vectors and tuples place by place; and plain structs member by member. Anything else
/// does not compile.
template <class T>
void add_up(T& into, const T& from) {
  if constexpr (requires { typename T::mapped_type; }) {
    for (const auto& [key, value] : from) add_up(into[key], value);
  } else if constexpr (requires { into.merge(from); }) {
    into.merge(from);
  } else if constexpr (requires { typename T::key_type; }) {
    into.insert(from.begin(), from.end());
  } else if constexpr (std::ranges::random_access_range<T>) {
    static_assert(!std::same_as<std::ranges::range_value_t<T>, char>, "strings do not add up: make this a map's key");
    if constexpr (requires { into.resize(0); }) {
      if (into.size() < from.size()) into.resize(from.size());
    }
    for (std::size_t index = 0; index < from.size(); ++index) add_up(into[index], from[index]);
  } else if constexpr (detail::TupleLike<T>) {
    [&]<std::size_t... Index>(std::index_sequence<Index...>) {
      (add_up(std::get<Index>(into), std::get<Index>(from)), ...);
    }(std::make_index_sequence<std::tuple_size_v<T>>{});
  } else if constexpr (requires { into += from; }) {
    static_assert(!std::floating_point<T>, "a sum of reals depends on its order: use an integer and a smaller unit");
    into += from;
  } else {
    static_assert(std::is_aggregate_v<T>, "this type does not add up: give it a merge(const T&)");
    if constexpr (std::is_aggregate_v<T>) {
      const auto add_to = [&from](auto&... own) {
        std::apply([&own...](const auto&... other) { (add_up(own, other), ...); }, detail::members_of(from));
      };
      std::apply(add_to, detail::members_of(into));
    }
  }
}

/// The least or the greatest of some values. A plain number in the totals would be summed.
template <class T, class Better>
struct Extreme {
  std::optional<T> value{};  ///< Nothing before the first.

  [[nodiscard]] bool empty() const { return !value; }
  /// Throws if it is empty.
  const T& operator*() const { return value.value(); }

  void add(const T& one) {
    if (!value || Better{}(one, *value)) value = one;
  }
  void merge(const Extreme& other) {
    if (other.value) add(*other.value);
  }
};

template <class T>
using Least = Extreme<T, std::less<>>;
template <class T>
using Greatest = Extreme<T, std::greater<>>;

/// A part of the totals that only the consumers of ordered output fill in, and that so need not add up: a sum of reals,
/// or the pairs that are open. Those consumers belong to the first worker. If another's is used, the pass fails.
template <class T>
class InOrder {
 public:
  InOrder() {
    if constexpr (std::default_initializable<T>) value_.emplace();
  }

  /// For a `T` that needs arguments. Call it in `subscribe`.
  template <class... Arguments>
  const T& emplace(Arguments&&... arguments) {
    return value_.emplace(std::forward<Arguments>(arguments)...);
  }

  const T& operator*() const { return value_.value(); }
  const T* operator->() const { return &**this; }
  T& operator*() {
    is_used_ = true;
    return value_.value();
  }
  T* operator->() { return &**this; }

  void merge(const InOrder& other) const {
    if (other.is_used_) throw Error{"it uses an InOrder outside its ordered output, which would lose a worker's share"};
  }

 private:
  std::optional<T> value_;
  bool is_used_ = false;
};

}  // namespace tracebraid

#pragma GCC visibility pop
