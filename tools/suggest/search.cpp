#include "tools/suggest/search.h"

#include "core/syntax/spelling.h"
#include "tools/suggest/bank.h"

namespace pleat {
namespace {

constexpr size_t checked_points = 1500;
constexpr size_t first_points = 20;
constexpr size_t most_points = 48;  // One bit each in a mask.
constexpr size_t most_paired = 300;
constexpr size_t most_proposed = 60;
constexpr int most_proofs = 24;

// Terms that agree with a target at the bank's points. The last operator is solved for, not
// enumerated, which reaches about twice as far as the bank does.
class Proposer {
public:
    Proposer(const Bank& bank, Term target, std::vector<int64_t> wanted, int most)
        : bank_(bank),
          target_(target),
          elem_(target.elem()),
          wanted_(std::move(wanted)),
          most_(most) {}

    // Cheapest first.
    std::vector<Term> propose() {
        if (std::ranges::count(wanted_, wanted_.front()) == std::ssize(wanted_))
            return {constant(elem_, wanted_.front())};
        if (const auto found = bank_.find(elem_, wanted_))
            offer(bank_.cost(*found), [&] { return bank_.term(*found); });
        const std::vector<Id> all = bank_.up_to(most_ - 1, elem_);
        if (elem_ != Elem::Bool) {
            for (const Id id : all) solve_line(id);
            for (const Id id : all) solve_operand(id);
        }
        for (const Elem elem : integers.members()) {
            const std::vector<Id> operands = bank_.up_to(most_ - 1, elem);
            if (elem_ == Elem::Bool) {
                for (const Id id : operands) solve_threshold(id);
            }
            if (elem_ == Elem::Bool || elem_ == elem) combine_with_leaves(operands);
        }
        for (const Op op : bank_.binary_operators()) pair_bounds(op, all);
        choose_between(all);
        std::ranges::stable_sort(offers_, {}, &Offer::first);
        std::vector<Term> terms;
        for (const Offer& each : offers_) terms.push_back(each.second);
        return terms;
    }

private:
    using Id = Bank::Id;
    using Offer = std::pair<int, Term>;

    Term constant(Elem elem, int64_t bits) const {
        return target_.context().constant({elem, bits});
    }
    Scalar at(Id id, size_t point) const { return {bank_.elem(id), bank_.values(id)[point]}; }
    Scalar wanted(size_t point) const { return {elem_, wanted_[point]}; }

    template <typename Value>
    bool is_wanted(Value value) const {
        for (size_t i = 0; i < wanted_.size(); i++) {
            if (value(i) != wanted(i)) return false;
        }
        return true;
    }

    template <typename Build>
    void offer(int cost, Build build) {
        const auto is_as_cheap = [&](const Offer& each) { return each.first <= cost; };
        if (cost <= most_ &&
            std::cmp_less(std::ranges::count_if(offers_, is_as_cheap), most_proposed))
            offers_.emplace_back(cost, build());
    }

    void try_pair(Op op, Id a, Id b) {
        const int cost = bank_.cost(a) + bank_.cost(b) + 1;
        if (cost <= most_ && is_wanted([&](size_t i) { return apply(op, at(a, i), at(b, i)); }))
            offer(cost, [&] { return make(op, {bank_.term(a), bank_.term(b)}); });
    }

    // `a * slope + offset`, for any two constants.
    void solve_line(Id a) {
        size_t other = 1;
        while (other < wanted_.size() && at(a, other) == at(a, 0)) other++;
        if (other == wanted_.size()) return;
        const auto step = [&](Scalar from, Scalar to) {
            return Wide{coefficient_of(to)} - coefficient_of(from);
        };
        const Wide slope = step(wanted(0), wanted(other)) / step(at(a, 0), at(a, other));
        if (slope == 0 || slope != static_cast<int32_t>(slope)) return;
        const Scalar offset =
            Scalar::wrapped(elem_, wanted(0).integer() - at(a, 0).integer() * slope);
        if (!is_wanted([&](size_t i) {
                return Scalar::wrapped(elem_, at(a, i).integer() * slope + offset.integer());
            }))
            return;
        const bool is_plain = slope == 1 || (slope == -1 && offset.bits != 0);
        offer(bank_.cost(a) + (is_plain ? 0 : 1) + (offset.bits == 0 ? 0 : 1), [&] {
            return bank_.term(a) * static_cast<int64_t>(slope) + constant(elem_, offset.bits);
        });
    }

    // `b + a`, `b - a` or `b ^ a`, for the one `b` that each needs.
    void solve_operand(Id a) {
        if (2 * bank_.cost(a) >= most_) return;
        std::vector<int64_t> needed(wanted_.size());
        const auto solve = [&](Op op, bool is_left, auto inverse) {
            for (size_t i = 0; i < needed.size(); i++)
                needed[i] = inverse(wanted(i), at(a, i)).value_or(Scalar()).bits;
            if (const auto b = bank_.find(elem_, needed))
                is_left ? try_pair(op, a, *b) : try_pair(op, *b, a);
        };
        solve(Op::Add, false, [](Scalar sum, Scalar part) { return apply(Op::Sub, sum, part); });
        solve(Op::Sub, false, [](Scalar rest, Scalar part) { return apply(Op::Add, rest, part); });
        solve(Op::Sub, true, [](Scalar rest, Scalar whole) { return apply(Op::Sub, whole, rest); });
        if (std::ranges::count(bank_.binary_operators(), Op::BitXor) > 0 && elem_ != Elem::Index)
            solve(Op::BitXor, false,
                  [](Scalar both, Scalar one) { return apply(Op::BitXor, both, one); });
    }

    // A comparison of `a` with any constant.
    void solve_threshold(Id a) {
        for (const bool truth : {true, false}) {
            std::optional<Scalar> least;
            std::optional<Scalar> most;
            for (size_t i = 0; i < wanted_.size(); i++) {
                if ((wanted_[i] != 0) != truth) continue;
                least = least ? apply(Op::Min, *least, at(a, i)) : at(a, i);
                most = most ? apply(Op::Max, *most, at(a, i)) : at(a, i);
            }
            const auto attempt = [&](Op op, Scalar limit, bool is_left) {
                if (!is_wanted([&](size_t i) {
                        return is_left ? apply(op, limit, at(a, i)) : apply(op, at(a, i), limit);
                    }))
                    return;
                const Term number = constant(limit.elem, limit.bits);
                offer(bank_.cost(a) + 1, [&] {
                    return is_left ? make(op, {number, bank_.term(a)})
                                   : make(op, {bank_.term(a), number});
                });
            };
            attempt(truth ? Op::Eq : Op::Ne, *least, false);
            if (!truth) continue;
            attempt(Op::Le, *most, false);
            attempt(Op::Le, *least, true);
        }
    }

    void combine_with_leaves(const std::vector<Id>& operands) {
        if (operands.empty()) return;
        const Elem elem = bank_.elem(operands.front());
        const std::vector<Id> leaves = bank_.up_to(0, elem);
        for (const Op op : bank_.binary_operators()) {
            const bool is_solved =
                op == Op::Add || op == Op::Sub || op == Op::BitXor || narrows(op);
            if (is_solved || !info(op).operands.has(elem) ||
                is_comparison(op) != (elem_ == Elem::Bool))
                continue;
            for (const Id leaf : leaves) {
                if (bank_.term(leaf).is(Op::Const) && (is_comparison(op) || op == Op::Mul))
                    continue;
                for (const Id id : operands) {
                    try_pair(op, id, leaf);
                    if (op == Op::Lt || op == Op::Le) try_pair(op, leaf, id);
                }
            }
        }
    }

    static bool narrows(Op op) {
        return op == Op::Min || op == Op::Max || op == Op::And || op == Op::Or ||
               op == Op::BitAnd || op == Op::BitOr;
    }

    // Both operands of a `min` are at least the result, and few terms are.
    void pair_bounds(Op op, const std::vector<Id>& all) {
        if (!narrows(op) || !info(op).operands.has(elem_)) return;
        std::vector<Id> bounds;
        for (const Id id : all) {
            if (is_wanted([&](size_t i) { return apply(op, at(id, i), wanted(i)); }))
                bounds.push_back(id);
        }
        for (size_t i = 0; i < std::min(bounds.size(), most_paired); i++) {
            for (size_t j = i + 1; j < bounds.size(); j++) try_pair(op, bounds[i], bounds[j]);
        }
    }

    void choose_between(const std::vector<Id>& all) {
        const auto where = [&](auto holds) {
            uint64_t mask = 0;
            for (size_t i = 0; i < wanted_.size(); i++)
                mask |= static_cast<uint64_t>(holds(i)) << i;
            return mask;
        };
        std::vector<std::pair<Id, uint64_t>> arms;
        for (const Id id : all) {
            if (const uint64_t mask = where([&](size_t i) { return at(id, i) == wanted(i); }))
                arms.emplace_back(id, mask);
        }
        const auto arm_for = [&](uint64_t points) {
            return std::ranges::find_if(
                arms, [&](const auto& arm) { return (points & ~arm.second) == 0; });
        };
        std::vector<Id> conditions = bank_.up_to(most_ - 1, Elem::Bool);
        conditions.resize(std::min(conditions.size(), 2 * most_paired));
        for (const Id condition : conditions) {
            const auto first = arm_for(where([&](size_t i) { return at(condition, i).bits != 0; }));
            if (first == arms.end()) continue;
            const auto second =
                arm_for(where([&](size_t i) { return at(condition, i).bits == 0; }));
            if (second == arms.end()) continue;
            offer(bank_.cost(condition) + bank_.cost(first->first) + bank_.cost(second->first) + 1,
                  [&] {
                      return select(bank_.term(condition), bank_.term(first->first),
                                    bank_.term(second->first));
                  });
        }
    }

    const Bank& bank_;
    Term target_;
    Elem elem_;
    std::vector<int64_t> wanted_;
    int most_;
    std::vector<Offer> offers_;
};

// The term with one part replaced by a part of that part, or with one operand of a list left out.
std::vector<Term> prunings(Term term) {
    std::vector<Term> found;
    for (const Term part : post_order(term)) {
        const auto add = [&](Term other) {
            found.push_back(
                transform(term, nullptr, [&](Term each) { return each == part ? other : each; }));
        };
        for (const Term inner : post_order(part)) {
            if (inner != part && inner.type() == part.type()) add(inner);
        }
        for (size_t i = 0; part.arity() > 2 && !part.is(Op::Select) && i < part.arity(); i++) {
            std::vector<Term> others(part.operands().begin(), part.operands().end());
            others.erase(others.begin() + static_cast<ptrdiff_t>(i));
            add(with_operands(part, others));
        }
    }
    return found;
}

class Search {
public:
    Search(Term term, Term fact, const std::function<Term(Term)>& simplify, Solver& solver)
        : term_(term),
          fact_(fact),
          simplify_(simplify),
          solver_(solver),
          variables_(Query{fact, term, term}.variables()),
          formula_(term, variables_),
          most_(operator_count(term) - 1) {
        for (Point& point : sample_points(variables_, term, fact, checked_points)) {
            if (formula_(point)) checked_.push_back(std::move(point));
        }
    }

    Term run() {
        if (checked_.empty()) return {};
        for (const Term each : prunings(term_)) consider(each);
        sifting_.assign(checked_.begin(), checked_.begin() + static_cast<ptrdiff_t>(std::min(
                                                                 first_points, checked_.size())));
        while (most_ >= 0 && !enumerate()) {
        }
        return best_;
    }

private:
    // False if the points let wrong terms through, and have been added to.
    bool enumerate() {
        const size_t before = sifting_.size();
        std::vector<int64_t> wanted;
        for (const Point& point : sifting_) wanted.push_back(formula_(point)->bits);
        Bank bank(term_, variables_, sifting_);
        do {
            for (const Term each : Proposer(bank, term_, wanted, most_).propose()) {
                const Point* objection = consider(each);
                if (objection != nullptr && sifting_.size() < std::min(most_points, before + 6) &&
                    std::ranges::count(sifting_, *objection) == 0)
                    sifting_.push_back(*objection);
            }
            if (sifting_.size() > before) return false;
        } while (bank.depth() + 1 < most_ && bank.grow());
        return true;
    }

    // Takes the candidate if it is the smallest so far. Gives a point at which it is wrong, if any.
    const Point* consider(Term candidate) {
        const Formula formula(candidate, variables_);
        for (const Point& point : checked_) {
            const std::optional<Scalar> value = formula(point);
            if (value && value != formula_(point)) return &point;
        }
        candidate = simplify_(candidate);
        if (operator_count(candidate) > most_ || proofs_ == most_proofs ||
            !tried_.insert(candidate).second)
            return nullptr;
        proofs_++;
        const Answer answer = solver_.decide({fact_, term_, candidate}, Effort::Compiling);
        if (answer.verdict == Verdict::No)
            return &checked_.emplace_back(point_of(answer.counterexample, variables_));
        if (answer.verdict == Verdict::Yes) {
            best_ = candidate;
            most_ = operator_count(candidate) - 1;
        }
        return nullptr;
    }

    Term term_;
    Term fact_;
    const std::function<Term(Term)>& simplify_;
    Solver& solver_;
    std::vector<Term> variables_;
    Formula formula_;
    std::vector<Point> checked_;  // Every candidate is tried at these before Z3 sees it.
    std::vector<Point> sifting_;  // The few that tell the terms of the bank apart.
    TermSet tried_;
    int proofs_ = 0;
    int most_;
    Term best_;
};

}  // namespace

Term find_smaller(Term term, Term fact, const std::function<Term(Term)>& simplify, Solver& solver) {
    return Search(term, fact, simplify, solver).run();
}

}  // namespace pleat
