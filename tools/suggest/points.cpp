#include "tools/suggest/points.h"

#include <set>

#include "core/reason/facts.h"
#include "core/term/evaluate.h"

namespace pleat {
namespace {

constexpr size_t tries_per_point = 20;

Wide sample_value(std::mt19937_64& random, size_t style, Elem elem, Interval range,
                  const std::vector<Wide>& literals) {
    const auto within = [&](int64_t reach) {
        return static_cast<Wide>(pick(random, 2 * reach + 1)) - reach;
    };
    switch (style) {
    case 0: return within(4);
    case 1: return within(40);
    case 2: return within(600);
    case 3:
        return literals[pick(random, literals.size())] * (pick(random, 3) == 0 ? -1 : 1) +
               within(2);
    case 4:
        if (elem == Elem::Index) return within(100'000);
        return Scalar::wrapped(elem, random()).integer();
    default:
        if (range.magnitude() > Wide{1} << 64) return range.has_low() ? range.low : within(9);
        return pick(random, 2) == 0 ? range.low : range.high;
    }
}

}  // namespace

Formula::Formula(Term term, Terms variables) : registers_(variables.size()) {
    TermMap<uint32_t> places;
    for (const Term variable : variables) places.emplace(variable, places.size());
    for (const Term each : post_order(term)) {
        if (each.is(Op::Var)) continue;
        const auto target = static_cast<uint32_t>(registers_.size());
        places[each] = target;
        registers_.push_back(each.value());
        if (each.is(Op::Const)) continue;
        // A list is taken a pair at a time.
        const size_t arity = associates(each.op(), each.elem()) ? 2 : each.arity();
        Instruction next{each.op(), each.elem(), static_cast<uint8_t>(arity), {}, target};
        size_t filled = 0;
        for (const Term operand : each.operands()) {
            next.operands[filled++] = places.at(operand);
            if (filled < arity) continue;
            code_.push_back(next);
            next.operands.front() = target;
            filled = 1;
        }
    }
    result_ = places.at(term);
}

std::optional<Scalar> Formula::operator()(std::span<const Scalar> point) const {
    std::ranges::copy(point, registers_.begin());
    for (const Instruction& each : code_) {
        std::array<Scalar, 3> operands;
        for (size_t i = 0; i < each.arity; i++) operands[i] = registers_[each.operands[i]];
        const std::optional<Scalar> value =
            compute(each.op, each.result, std::span(operands).first(each.arity));
        if (!value) return std::nullopt;
        registers_[each.target] = *value;
    }
    return registers_[result_];
}

std::vector<Point> sample_points(Terms variables, Term about, Term fact, size_t count) {
    constexpr size_t styles = 6;
    std::vector<Wide> literals{0};
    for (const Term each : find_all(about, Op::Const)) literals.push_back(each.value().integer());
    Facts facts;
    facts.assume(fact);
    const Formula holds(fact, variables);
    std::mt19937_64 random(1);
    std::set<std::vector<int64_t>> seen;
    std::vector<Point> points;
    for (size_t tries = 0; tries < count * tries_per_point && points.size() < count; tries++) {
        Point point;
        std::vector<int64_t> bits;
        for (const Term variable : variables) {
            const Interval range = facts.interval(variable);
            const size_t style = tries % 2 == 0 ? tries / 2 % styles : pick(random, styles);
            Wide value = sample_value(random, style, variable.elem(), range, literals);
            if (value < range.low || value > range.high) {
                const Wide offset = floor_mod(value, range.high - range.low + 1);
                value = range.has_low() && range.has_high()
                            ? range.low + offset
                            : 2 * (range.has_low() ? range.low : range.high) - value;
            }
            point.push_back(Scalar::wrapped(variable.elem(), value));
            bits.push_back(point.back().bits);
        }
        if (holds.holds(point) && seen.insert(bits).second) points.push_back(std::move(point));
    }
    return points;
}

Point point_of(const Assignment& values, Terms variables) {
    Point point;
    for (const Term variable : variables) {
        const auto found = values.find(variable);
        point.push_back(found == values.end() ? Scalar{variable.elem(), 0} : found->second);
    }
    return point;
}

}  // namespace pleat
