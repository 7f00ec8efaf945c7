#include "tools/suggest/relations.h"

#include <set>

namespace pleat {
namespace {

constexpr size_t most_terms = 400;

struct Valued {
    Term term;
    Scalar value;
};

std::vector<Op> operators_of(Elem elem) {
    std::vector<Op> ops{Op::Add, Op::Sub, Op::Mul, Op::Div, Op::Mod};
    if (elem != Elem::Index)
        ops.insert(ops.end(), {Op::BitAnd, Op::BitOr, Op::BitXor, Op::Shl, Op::Shr});
    ops.insert(ops.end(), {Op::Min, Op::Max});
    return ops;
}

// Hands over each operator applied to one of `large` and, on either side, one of `leaves` or 1.
template <typename Wanted>
void extend(const std::vector<Valued>& large, const std::vector<Valued>& leaves, Wanted wanted,
            std::vector<Valued>& found) {
    const auto add = [&](Op op, const Valued& a, const Valued& b) {
        const std::optional<Scalar> value = apply(op, a.value, b.value);
        if (value && wanted(*value))
            found.push_back({b.term ? make(op, {a.term, b.term}) : make(op, {a.term}), *value});
    };
    for (const Valued& a : large) {
        const Valued one{like(a.term, 1), {a.value.elem, 1}};
        add(Op::Neg, a, {});
        add(Op::Add, a, one);
        add(Op::Sub, a, one);
        if (a.value.elem == Elem::Index) continue;
        add(Op::BitNot, a, {});
        add(Op::Shl, one, a);
    }
    for (const Op op :
         leaves.empty() ? std::vector<Op>() : operators_of(leaves.front().value.elem)) {
        for (const Valued& a : large) {
            for (const Valued& b : leaves) {
                if (a.term == b.term && op != Op::Add) continue;
                add(op, a, b);
                if (!commutes(op)) add(op, b, a);
            }
        }
    }
}

std::vector<Valued> leaves_of(Elem elem, Terms constants, const Point& point) {
    std::vector<Valued> leaves;
    for (size_t i = 0; i < constants.size(); i++) {
        if (constants[i].elem() == elem) leaves.push_back({constants[i], point[i]});
    }
    return leaves;
}

// Keeps the first of each group of terms that agree at some sample points. A constant one goes.
std::vector<Term> distinct(const std::vector<Term>& terms, Terms constants, size_t most) {
    if (terms.empty()) return {};
    Context& context = terms.front().context();
    const std::vector<Point> points =
        sample_points(constants, context.truth(true), context.truth(true), 40);
    std::set<std::vector<int64_t>> seen;
    std::vector<Term> kept;
    for (const Term term : terms) {
        const Formula formula(term, constants);
        std::vector<int64_t> values;
        values.reserve(points.size());
        for (const Point& point : points) values.push_back(formula(point).value_or(Scalar()).bits);
        if (std::ranges::count(values, values.front()) < std::ssize(values) &&
            seen.insert(values).second)
            kept.push_back(term);
        if (kept.size() == most) break;
    }
    return kept;
}

}  // namespace

std::vector<Term> terms_with_value(Scalar value, Terms constants, const Point& point,
                                   int operators) {
    const std::vector<Valued> leaves = leaves_of(value.elem, constants, point);
    std::vector<Valued> single;
    extend(
        leaves, leaves, [](Scalar) { return true; }, single);
    // A subtracted summand has a negative coefficient, so a sign comes free.
    for (size_t i = single.size(); i-- > 0;) {
        const auto [term, product] = single[i];
        const std::optional<Scalar> negated = apply(Op::Neg, product);
        if ((term.is(Op::Mul) || term.is(Op::Div)) && negated) single.push_back({-term, *negated});
    }
    std::vector<Valued> all = leaves;
    all.insert(all.end(), single.begin(), single.end());
    if (operators > 1)
        extend(
            single, leaves, [&](Scalar each) { return each == value; }, all);
    std::vector<Term> terms;
    for (const Valued& each : all) {
        if (each.value == value) terms.push_back(each.term);
    }
    return distinct(terms, constants, most_terms);
}

std::vector<Term> conditions_at(Terms constants, const Point& point) {
    std::vector<Term> all;
    for (size_t i = 0; i < constants.size(); i++) {
        const Term a = constants[i];
        all.insert(all.end(), {ne(a, 0), 0 < a, a < 0, 0 <= a, a <= 0, 1 < a,
                               eq(a, a.context().constant(point[i]))});
        if (a.elem() == Elem::Index) continue;
        all.insert(all.end(), {a < bit_width(a.elem()), eq(make(Op::BitAnd, {a, a - 1}), 0),
                               eq(make(Op::BitAnd, {a, a + 1}), 0)});
    }
    const auto for_each_other = [&](Term a, auto visit) {
        for (const Term b : constants) {
            if (b != a && b.elem() == a.elem()) visit(b);
        }
    };
    for (const Term a : constants) {
        for_each_other(a, [&](Term b) {
            all.insert(all.end(), {eq(a, b), ne(a, b), a < b, a <= b, eq(a % b, 0), eq(a + b, 0),
                                   0 <= a + b, a + b <= 0});
            if (a.elem() == Elem::Index) return;
            const Term common = make(Op::BitAnd, {a, b});
            all.insert(all.end(), {eq(common, 0), eq(common, a),
                                   eq(make(Op::BitNot, {make(Op::BitOr, {a, b})}), 0),
                                   eq(make(Op::Shr, {a, b}), 0), a + b < bit_width(a.elem())});
        });
    }
    for (size_t i = 0; i < constants.size(); i++) {
        const Term a = constants[i];
        for (const Term equal : terms_with_value(point[i], constants, point, 1)) {
            if (!uses(equal, a)) all.push_back(eq(a, equal));
        }
        for_each_other(a, [&](Term b) {
            for_each_other(a, [&](Term c) {
                if (b == c) return;
                all.insert(all.end(), {eq((a - b) % c, 0), eq((a + b) % c, 0), eq(a * b + c, 0),
                                       a + b <= c, c <= a + b, a * b <= c, c <= a * b});
            });
        });
    }
    std::erase_if(all, [&](Term each) { return !Formula(each, constants).holds(point); });
    return all;
}

}  // namespace pleat
