#include "core/interpret/large_indices.h"

#include <boost/multiprecision/cpp_int.hpp>

#include <cmath>
#include <map>
#include <vector>

namespace pleat {
namespace {

using Integer = boost::multiprecision::number<boost::multiprecision::cpp_int_backend<>,
                                              boost::multiprecision::et_off>;

Integer remainder(const Integer& a, const Integer& b) {
    const Integer truncated = a % b;
    return truncated < 0 ? truncated + abs(b) : truncated;
}

Integer combined(Op op, const Integer& a, const Integer& b) {
    switch (op) {
    case Op::Add: return a + b;
    case Op::Sub: return a - b;
    case Op::Mul: return a * b;
    case Op::Min: return std::min(a, b);
    case Op::Max: return std::max(a, b);
    case Op::Div: return b == 0 ? b : (a - remainder(a, b)) / b;
    case Op::Mod: return b == 0 ? b : remainder(a, b);
    case Op::TDiv: return b == 0 ? b : a / b;
    case Op::TRem: return b == 0 ? b : a % b;
    default: throw std::logic_error("an index has no " + std::string(info(op).spelling));
    }
}

bool fits(const Integer& value) {
    return value >= INT64_MIN && value <= INT64_MAX;
}

// The top 62 bits, and a last that stands for all the others, round as the whole would.
Scalar rounded(const Integer& value, Elem to) {
    const Integer magnitude = abs(value);
    const unsigned dropped = msb(magnitude) - 61;
    const auto top =
        static_cast<int64_t>(magnitude >> dropped) | (lsb(magnitude) < dropped ? 1 : 0);
    return Scalar::rounded(to, std::ldexp(convert({Elem::Index, top * value.sign()}, to)->real(),
                                          static_cast<int>(dropped)));
}

}  // namespace

struct LargeIndices::Table {
    std::map<Integer, int64_t> handles;
    std::vector<const Integer*> values;

    Integer value_of(Scalar value) const {
        if (is_large(value)) return *values[value.bits];
        return value.elem == Elem::U64 ? Integer(static_cast<uint64_t>(value.bits))
                                       : Integer(value.bits);
    }

    std::optional<Scalar> scalar_of(const Integer& value) {
        if (fits(value)) return Scalar{Elem::Index, static_cast<int64_t>(value)};
        if (msb(abs(value)) >= widest_index) return std::nullopt;
        const auto [entry, is_new] = handles.try_emplace(value, std::ssize(values));
        if (is_new) values.push_back(&entry->first);
        return Scalar{Elem::None, entry->second};
    }
};

LargeIndices::LargeIndices() : table_(std::make_unique<Table>()) {}
LargeIndices::~LargeIndices() = default;

std::optional<Scalar> LargeIndices::compute(Op op, Elem result, std::span<const Scalar> operands) {
    Integer value = table_->value_of(operands.front());
    if (is_comparison(op)) {
        const int order = value.compare(table_->value_of(operands.back()));
        return apply(op, {Elem::Index, order}, {Elem::Index, 0});
    }
    if (op == Op::IndexFits) return Scalar::truth(fits(value));
    if (result == Elem::Bool) return Scalar::truth(value != 0);
    if (floats.has(result)) return rounded(value, result);
    if (result != Elem::Index)
        return Scalar::wrapped(result, static_cast<uint64_t>(remainder(value, Integer(1) << 64)));
    if (op == Op::Neg || (op == Op::Abs && value < 0)) value = -value;
    for (const Scalar next : operands.subspan(1))
        value = combined(op, value, table_->value_of(next));
    return table_->scalar_of(value);
}

}  // namespace pleat
