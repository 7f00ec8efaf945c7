// The types of terms: an element, and either a number of lanes or the rank of an array.
#pragma once

#include <bit>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace pleat {

__extension__ using Wide = __int128;

enum class Elem : uint8_t {
    Bool,
    Index,
    I8,
    I16,
    I32,
    I64,
    U8,
    U16,
    U32,
    U64,
    F32,
    F64,
    Tuple,
    Statement,
    None,  // Lists, attributes and text, which are parts of other nodes.
};

class ElemSet {
public:
    constexpr ElemSet() = default;
    constexpr explicit ElemSet(uint16_t mask) : mask_(mask) {}
    constexpr ElemSet(std::initializer_list<Elem> elems) {
        for (const Elem elem : elems) mask_ |= 1U << static_cast<int>(elem);
    }
    constexpr bool has(Elem elem) const { return (mask_ >> static_cast<int>(elem) & 1) != 0; }
    constexpr ElemSet operator|(ElemSet other) const { return ElemSet(mask_ | other.mask_); }
    constexpr ElemSet operator&(ElemSet other) const { return ElemSet(mask_ & other.mask_); }
    constexpr uint16_t mask() const { return mask_; }
    bool operator==(const ElemSet&) const = default;
    std::vector<Elem> members() const;

private:
    uint16_t mask_ = 0;
};

inline constexpr ElemSet signed_ints{Elem::I8, Elem::I16, Elem::I32, Elem::I64};
inline constexpr ElemSet unsigned_ints{Elem::U8, Elem::U16, Elem::U32, Elem::U64};
inline constexpr ElemSet floats{Elem::F32, Elem::F64};
inline constexpr ElemSet sized_ints = signed_ints | unsigned_ints;
inline constexpr ElemSet integers = sized_ints | ElemSet{Elem::Index};
inline constexpr ElemSet numbers = integers | floats;
inline constexpr ElemSet scalars = numbers | ElemSet{Elem::Bool};

constexpr int bit_width(Elem elem) {
    switch (elem) {
    case Elem::Bool: return 1;
    case Elem::I8:
    case Elem::U8: return 8;
    case Elem::I16:
    case Elem::U16: return 16;
    case Elem::I32:
    case Elem::U32:
    case Elem::F32: return 32;
    default: return 64;
    }
}
constexpr int byte_width(Elem elem) {
    return (bit_width(elem) + 7) / 8;
}

// The range of an integer or bool element. For `index`, that of its run-time form.
constexpr Wide lowest(Elem elem) {
    return elem == Elem::Bool || unsigned_ints.has(elem) ? 0 : -(Wide{1} << (bit_width(elem) - 1));
}
constexpr Wide highest(Elem elem) {
    return lowest(elem) + (Wide{1} << bit_width(elem)) - 1;
}

inline constexpr int max_lanes = 256;
inline constexpr int max_rank = 16;

struct Type {
    Elem elem = Elem::None;
    int8_t rank = -1;    // Negative for a value that is not an array.
    uint16_t lanes = 1;  // Tuples have no lanes: here they keep their number in the context.

    constexpr Type() = default;
    constexpr Type(Elem elem, int lanes = 1) : elem(elem), lanes(static_cast<uint16_t>(lanes)) {}

    constexpr bool is_array() const { return rank >= 0; }
    constexpr bool is_vector() const { return lanes > 1 && elem != Elem::Tuple; }
    constexpr Type with(Elem other) const { return {other, lanes}; }
    constexpr Type element() const { return {elem, lanes}; }
    constexpr Type array(size_t dimensions) const {
        Type result = *this;
        result.rank = static_cast<int8_t>(dimensions);
        return result;
    }
    constexpr bool operator==(const Type& other) const {
        return std::bit_cast<uint32_t>(*this) == std::bit_cast<uint32_t>(other);
    }
};

std::string_view name_of(Elem elem);
std::string name_of(Type type);

// Reads `u8` or `u8x16`.
std::optional<Type> type_named(std::string_view name);

// Reads a single type or one of the classes `int`, `uint` and `float`.
std::optional<ElemSet> class_named(std::string_view name);

}  // namespace pleat
