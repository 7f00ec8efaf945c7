#include "core/analysis/samples.h"

#include "core/ir/canonical.h"
#include "core/ir/evaluate.h"

namespace pleat {
namespace {

// Near zero, where quotients differ, and far out, past the constants in a `min` or `max`. Some
// points are positive, so that facts about sizes and loop variables leave a few standing.
int64_t arbitrary(uint64_t hash, int point) {
    constexpr std::array<int64_t, Samples::count> spans{7, 31, 255, 4095, 1048575, 1048575, 63, 4095};
    uint64_t bits = (hash + point) * 0xd6e8feb86659fd93;
    bits = (bits ^ (bits >> 32)) * 0xd6e8feb86659fd93 >> 32;
    return static_cast<int64_t>(bits & spans[point]) - (point < 6 ? spans[point] / 2 : 0);
}

int64_t wrapping(uint64_t value) { return static_cast<int64_t>(value); }

}  // namespace

uint32_t Samples::slot(Term term) {
    if (term.id() >= slots_.size()) slots_.resize(2 * term.context().term_count());
    if (slots_[term.id()] == 0) {
        const Values values = sample(term);
        slots_[term.id()] = static_cast<uint32_t>(values_.size());
        values_.push_back(values);
    }
    return slots_[term.id()];
}

// The common operators, without the detour through `compute`.
Samples::Values Samples::sample_index(Term term) {
    Values result{};
    if (term.is(Op::Add) || term.is(Op::Mul)) {
        for (const Term operand : list_operands(Op::Add, term)) {
            const auto [atom, coefficient] = summand_of(operand);
            Values values;
            values.fill(1);
            if (atom) values = values_[slot(atom)];
            for (int i = 0; i < count; i++) {
                result[i] = wrapping(result[i] + static_cast<uint64_t>(values[i]) * coefficient);
            }
        }
        return result;
    }
    result = values_[slot(term[0])];
    for (const Term operand : term.operands().subspan(1)) {
        const Values& values = values_[slot(operand)];
        for (int i = 0; i < count; i++) {
            switch (term.op()) {
            case Op::Min: result[i] = std::min(result[i], values[i]); break;
            case Op::Max: result[i] = std::max(result[i], values[i]); break;
            case Op::Div: result[i] = floor_div(result[i], values[i]); break;
            default: result[i] = floor_mod(result[i], values[i]);
            }
        }
    }
    return result;
}

Samples::Values Samples::sample(Term term) {
    const Op op = term.op();
    Values result;
    result.fill(term.payload());
    if (op == Op::Const) return result;
    const bool by_constant = (op == Op::Div || op == Op::Mod) && term[1].is(Op::Const) && term[1].payload() > 0;
    if (term.elem() == Elem::Index && (op == Op::Add || op == Op::Min || op == Op::Max || is_scaled(term) || by_constant)) {
        return sample_index(term);
    }
    if (op == Op::Broadcast) return values_[slot(term[0])];
    if (!is_lanewise(op) && op != Op::Ramp) {
        for (int i = 0; i < count; i++) {
            result[i] = Scalar::wrapped(Elem::Index, arbitrary(term.hash(), i)).bits;
            if (term.elem() == Elem::Bool) result[i] &= 1;
            result[i] = convert({Elem::Index, result[i]}, term.elem())->bits;
        }
        return result;
    }
    std::vector<Scalar> operands(term.arity());
    for (int i = 0; i < count; i++) {
        for (size_t j = 0; j < operands.size(); j++) operands[j] = {term[j].elem(), values_[slot(term[j])][i]};
        if (op == Op::Ramp) {
            const int lane = i % 2 == 0 ? 0 : term.type().lanes - 1;
            result[i] = Scalar::wrapped(term.elem(), operands[0].integer() + operands[1].integer() * lane).bits;
        } else {
            result[i] = compute(op, term.elem(), operands).value_or(Scalar()).bits;
        }
    }
    return result;
}

Samples::Points Samples::failures(Op comparison, Term a, Term b) {
    if (std::max(a.height(), b.height()) > tallest_analysed) return 0;
    const Values left = values_[slot(a)];
    const Values& right = values_[slot(b)];
    unsigned below = 0;
    unsigned equal = 0;
    const bool is_plain = a.elem() != Elem::U64 && !floats.has(a.elem());
    for (int i = 0; i < count; i++) {
        const auto holds = [&](Op op) { return apply(op, {a.elem(), left[i]}, {a.elem(), right[i]})->bits != 0; };
        below |= static_cast<unsigned>(is_plain ? left[i] < right[i] : holds(Op::Lt)) << i;
        equal |= static_cast<unsigned>(is_plain ? left[i] == right[i] : holds(Op::Eq)) << i;
    }
    switch (comparison) {
    case Op::Lt: return ~below;
    case Op::Le: return ~(below | equal);
    case Op::Eq: return ~equal;
    default: return equal;
    }
}

Samples::Points Samples::failures(Term condition) {
    if (condition.height() > tallest_analysed) return 0;
    if (info(condition.op()).typing == Typing::Compare) return failures(condition.op(), condition[0], condition[1]);
    const Values& values = values_[slot(condition)];
    unsigned points = 0;
    for (int i = 0; i < count; i++) points |= static_cast<unsigned>(values[i] == 0) << i;
    return points;
}

}  // namespace pleat
