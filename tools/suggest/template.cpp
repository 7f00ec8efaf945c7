#include "tools/suggest/template.h"

#include <algorithm>

namespace pleat {
namespace {

constexpr size_t variable_points = 250;

std::vector<Term> joined(std::vector<Term> a, const std::vector<Term>& b) {
    a.insert(a.end(), b.begin(), b.end());
    return a;
}

}  // namespace

Template::Template(const Conjecture& proved, bool merges) : merges_(merges) {
    abstract(proved.pattern);
    inputs = unknowns.size();
    merges_ = false;
    conjecture = proved.with([&](Term each) { return abstract(each); });
}

Term Template::unknown_for(Term literal) {
    if (!integers.has(literal.elem())) return literal;
    const size_t same = std::ranges::find(values, literal.value()) - values.begin();
    if (merges_ && same < values.size()) return unknowns[same];
    values.push_back(literal.value());
    return unknowns.emplace_back(
        literal.context().variable("c" + std::to_string(unknowns.size()), literal.type()));
}

Term Template::abstract(Term term) {
    if (term.is(Op::Const)) return unknown_for(term);
    if (term.is(Op::Var)) return term;
    if (const auto found = done_.find(term); found != done_.end()) return found->second;
    std::vector<Term> operands;
    for (const Term operand : term.operands()) {
        const bool is_minus =
            is_scaled(term) && operand.is(Op::Const) && summand_of(term).coefficient == -1;
        operands.push_back(is_minus ? operand : abstract(operand));
    }
    return done_[term] = with_operands(term, operands);
}

Tester::Tester(const Template& shape, const Conjecture& proved)
    : variables_(proved.query().variables()),
      all_(joined(shape.unknowns, variables_)),
      facts_(shape.conjecture.hypothesis(), all_),
      agree_(eq(shape.conjecture.pattern, shape.conjecture.replacement), all_) {
    for (const Term fact : {proved.hypothesis(), proved.pattern.context().truth(true)}) {
        const std::vector<Point> more =
            sample_points(variables_, proved.whole(), fact, variable_points);
        points_.insert(points_.end(), more.begin(), more.end());
        if (proved.facts.empty()) break;
    }
}

bool Tester::holds(const Point& values) {
    Point all = values;
    size_t witnesses = 0;
    for (auto point = points_.begin(); point != points_.end(); ++point) {
        all.resize(values.size());
        all.insert(all.end(), point->begin(), point->end());
        if (!facts_.holds(all)) continue;
        witnesses++;
        if (agree_(all) != Scalar::truth(false)) continue;
        // It is likely to refute the next values too.
        std::rotate(points_.begin(), point, point + 1);
        return false;
    }
    return witnesses > 1;
}

void Tester::learn(const Assignment& counterexample) {
    points_.insert(points_.begin(), point_of(counterexample, variables_));
}

}  // namespace pleat
