#include "core/reason/samples.h"

#include <algorithm>
#include <utility>

#include "core/term/canonical.h"
#include "core/term/evaluate.h"

namespace pleat {
namespace {

constexpr size_t expected_terms = 4096;

// Near zero, where quotients differ, and far out, past the constants in a `min` or `max`. Some
// points are positive, so that facts about sizes and loop variables leave a few standing.
int64_t arbitrary(uint64_t hash, int point) {
    constexpr std::array<int64_t, Samples::count> spans{7,       31,      255, 4095,
                                                        1048575, 1048575, 63,  4095};
    // Opposite points between them refute any bound on a linear term.
    if (point == 5) return -arbitrary(hash, 4);
    uint64_t bits = (hash + point) * 0xd6e8feb86659fd93;
    bits = (bits ^ (bits >> 32)) * 0xd6e8feb86659fd93 >> 32;
    return static_cast<int64_t>(bits & spans[point]) - (point < 6 ? spans[point] / 2 : 0);
}

int64_t wrapping(uint64_t value) {
    return static_cast<int64_t>(value);
}

}  // namespace

uint32_t Samples::new_slot(Term term) {
    if (term.id() >= slots_.size()) {
        slots_.resize(std::max(2 * term.context().term_count(), expected_terms));
        values_.reserve(expected_terms / 2);
    }
    const Values values = sample(term);
    values_.push_back(values);
    sampled_.push_back(term);
    return slots_[term.id()] = static_cast<uint32_t>(values_.size() - 1);
}

// The common operators, without the detour through `compute`.
Samples::Values Samples::sample_index(Term term) {
    static constexpr Values ones{1, 1, 1, 1, 1, 1, 1, 1};
    Values result{};
    if (term.is(Op::Add) || term.is(Op::Mul)) {
        for (const Term operand : list_operands(Op::Add, term)) {
            const auto [atom, coefficient] = summand_of(operand);
            const Values& values = atom ? values_[slot(atom)] : ones;
            for (int i = 0; i < count; i++) {
                result[i] = wrapping(result[i] + static_cast<uint64_t>(values[i]) * coefficient);
            }
        }
        return result;
    }
    result = values_[slot(term.operands().front())];
    for (const Term operand : term.operands().subspan(1)) {
        const Values& values = values_[slot(operand)];
        const auto combine = [&](auto function) {
            std::ranges::transform(result, values, result.begin(), function);
        };
        switch (term.op()) {
        case Op::Min: combine(std::ranges::min); break;
        case Op::Max: combine(std::ranges::max); break;
        case Op::Div: combine([](int64_t a, int64_t b) { return floor_div(a, b); }); break;
        default: combine([](int64_t a, int64_t b) { return floor_mod(a, b); });
        }
    }
    return result;
}

Samples::Values Samples::sample(Term term) {
    const Op op = term.op();
    Values result;
    result.fill(term.payload());
    if (op == Op::Const) return result;
    const bool by_constant = (op == Op::Div || op == Op::Mod) && term.right().is(Op::Const) &&
                             term.right().payload() > 0;
    if (term.elem() == Elem::Index &&
        (op == Op::Add || op == Op::Min || op == Op::Max || is_scaled(term) || by_constant)) {
        return sample_index(term);
    }
    if (op == Op::Var && term.elem() == Elem::Index) {
        if (const auto found = confined_.find(term); found != confined_.end()) return found->second;
        for (int i = 0; i < count; i++) result[i] = arbitrary(term.hash(), i);
        return result;
    }
    if (op == Op::Broadcast) return values_[slot(Broadcast::of(term).value)];
    if (!is_lanewise(op) && op != Op::Ramp) {
        for (int i = 0; i < count; i++) {
            result[i] = arbitrary(term.hash(), i);
            if (term.elem() == Elem::Bool) result[i] &= 1;
            result[i] = convert({Elem::Index, result[i]}, term.elem())->bits;
        }
        return result;
    }
    std::vector<Scalar> operands(term.arity());
    for (int i = 0; i < count; i++) {
        for (size_t j = 0; j < operands.size(); j++)
            operands[j] = {term[j].elem(), values_[slot(term[j])][i]};
        if (op == Op::Ramp) {
            const int lane = i % 2 == 0 ? 0 : term.type().lanes - 1;
            result[i] =
                Scalar::wrapped(term.elem(), operands[0].integer() + operands[1].integer() * lane)
                    .bits;
        } else {
            result[i] = compute(op, term.elem(), operands).value_or(Scalar()).bits;
        }
    }
    return result;
}

void Samples::confine(Term variable, Term low, Term high) {
    if (std::max(low.height(), high ? high.height() : 0) > tallest_analysed) return;
    Values values = values_[slot(low)];
    for (int i = 0; i < count; i++) {
        const uint64_t room =
            high ? static_cast<uint64_t>(values_[slot(high)][i]) - values[i] : INT64_MAX;
        // The ends of a range are where claims fail.
        const uint64_t offset = !high || i % 4 > 1
                                    ? std::abs(arbitrary(variable.hash(), i)) + (high ? 0 : 4 * i)
                                    : (i % 4 == 0 ? 0 : room);
        values[i] = wrapping(values[i] + (room < INT64_MAX ? offset % (room + 1) : offset));
    }
    if (std::exchange(confined_[variable], values) != values) forget();
}

void Samples::forget() {
    for (size_t i = 1; i < sampled_.size(); i++) slots_[sampled_[i].id()] = 0;
    values_.resize(1);
    sampled_.resize(1);
}

Samples::Points Samples::failures(Op comparison, Term a, Term b) {
    if (std::max(a.height(), b.height()) > tallest_analysed) return 0;
    const uint32_t left_slot = slot(a);
    const Values& right = values_[slot(b)];
    const Values& left = values_[left_slot];
    const auto where = [&](auto fails) {
        unsigned points = 0;
#pragma GCC unroll 8
        for (int i = 0; i < count; i++)
            points |= static_cast<unsigned>(fails(left[i], right[i])) << i;
        return static_cast<Points>(points);
    };
    if (a.elem() == Elem::U64 || floats.has(a.elem())) {
        return where([&](int64_t x, int64_t y) {
            return apply(comparison, {a.elem(), x}, {a.elem(), y})->bits == 0;
        });
    }
    switch (comparison) {
    case Op::Lt: return where(std::greater_equal());
    case Op::Le: return where(std::greater());
    case Op::Eq: return where(std::not_equal_to());
    default: return where(std::equal_to());
    }
}

Samples::Points Samples::failures(Term condition) {
    if (condition.height() > tallest_analysed) return 0;
    if (is_comparison(condition.op()))
        return failures(condition.op(), condition.left(), condition.right());
    const Values& values = values_[slot(condition)];
    unsigned points = 0;
    for (int i = 0; i < count; i++) points |= static_cast<unsigned>(values[i] == 0) << i;
    return points;
}

}  // namespace pleat
