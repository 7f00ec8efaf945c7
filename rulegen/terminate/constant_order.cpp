#include "rulegen/terminate/constant_order.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>

#include "core/ir/statement.h"
#include "core/logic/counterexample.h"
#include "core/rules/pattern.h"
#include "core/term/evaluate.h"
#include "rulegen/prove/obligation.h"

namespace pleat {
namespace {

enum class Role : uint8_t {
    Offset,  // The constant of a sum that has other operands.
    Lone,    // An operand that is a constant.
    Either,  // The constant of a sum whose other operands may be none.
    Coefficient,
};

// One constant, before and after. A null `after` is beyond knowing: it merges with a variable's
// own.
struct Change {
    int operand;
    Role role;
    Term before;
    Term after;
};

// The constants in the operands of one operator.
struct Position {
    Op op;
    std::vector<Change> changes;
};

Term as_index(Term constant) {
    return cast(Elem::Index, lane_of(plain(constant), {}));
}

std::vector<PatternSummand> summands_of(Term term, Collect collect) {
    if (is_sum_pattern(term, collect) || is_constant_pattern(term)) return pattern_summands(term);
    return {{term, {}}};
}

std::string shape_of(Term term, Collect collect);

std::string atom_shape(Term atom, Collect collect) {
    if (atom.is(Op::Var)) return std::string(atom.name());
    std::vector<std::string> operands;
    for (const Term each : atom.operands()) operands.push_back(shape_of(each, collect));
    if (commutes(atom.op())) std::ranges::sort(operands);
    return fmt::format("{}:{}:{}({})", info(atom.op()).enumerator, name_of(atom.elem()),
                       atom.payload(), fmt::join(operands, ","));
}

std::string shape_of(Term term, Collect collect) {
    std::vector<std::string> atoms;
    for (const PatternSummand& each : summands_of(term, collect)) {
        if (each.atom) atoms.push_back(atom_shape(each.atom, collect));
    }
    std::ranges::sort(atoms);
    return fmt::format("[{}]", fmt::join(atoms, "+"));
}

// Lines up two sides of one shape, and finds the innermost operators whose constants differ.
class Alignment {
public:
    Alignment(const Rewrite& rewrite, Collect collect)
        : something_changes(rewrite.pattern.context().truth(false)),
          rewrite_(rewrite),
          collect_(collect) {
        Position outside{Op::Add, {}};
        align_sums(rewrite.pattern, rewrite.replacement, 0, false, outside);
    }

    std::vector<Position> innermost;
    Term something_changes;
    std::vector<Term> nonzero;

private:
    bool is_atom(Term term) const {
        return !term.is(Op::Var) || std::ranges::count(rewrite_.atoms, term.symbol()) > 0;
    }

    void note(Position& position, Change change) {
        if (!integers.has(change.before.elem()) && change.before != change.after) change.after = {};
        if (change.before == change.after && !integers.has(change.before.elem())) return;
        position.changes.push_back(change);
        if (change.before == change.after) return;
        something_changes =
            change.after
                ? either(something_changes, ne(as_index(change.before), as_index(change.after)))
                : change.before.context().truth(true);
    }

    void align_sums(Term before, Term after, int operand, bool is_never_constant,
                    Position& position) {
        std::vector<PatternSummand> left = summands_of(before, collect_);
        std::vector<PatternSummand> right = summands_of(after, collect_);
        const auto take_constant = [](std::vector<PatternSummand>& summands) {
            const Term constant = summands.back().atom ? Term() : summands.back().coefficient;
            if (constant) summands.pop_back();
            return constant;
        };
        const Term old_constant = take_constant(left);
        const Term new_constant = take_constant(right);
        const auto by_shape = [&](const PatternSummand& each) {
            return atom_shape(each.atom, collect_);
        };
        std::ranges::stable_sort(left, {}, by_shape);
        std::ranges::stable_sort(right, {}, by_shape);
        bool has_sum_variable = false;
        for (size_t i = 0; i < left.size(); i++) {
            const Term atom = left[i].atom;
            has_sum_variable |= !is_atom(atom);
            is_never_constant |= is_atom(atom);
            if (left[i].coefficient || right[i].coefficient) {
                const Term old_factor = left[i].coefficient ? left[i].coefficient : like(atom, 1);
                const Term new_factor = right[i].coefficient ? right[i].coefficient : like(atom, 1);
                nonzero.push_back(old_factor);
                note(position, {operand, Role::Coefficient, old_factor,
                                is_atom(atom) || old_factor == new_factor ? new_factor : Term()});
                if (!is_atom(atom) && old_factor != new_factor)
                    note(position, {operand, Role::Either, old_factor, {}});
            }
            if (!atom.is(Op::Var)) align_atoms(atom, right[i].atom);
        }
        if (!old_constant && !new_constant) return;
        if (old_constant && !left.empty()) nonzero.push_back(old_constant);
        const Role role =
            left.empty() ? Role::Lone : (is_never_constant ? Role::Offset : Role::Either);
        const Term zero = like(before, 0);
        note(position,
             {operand, role, old_constant ? old_constant : zero,
              !old_constant && has_sum_variable ? Term() : (new_constant ? new_constant : zero)});
    }

    void align_atoms(Term before, Term after) {
        std::vector<Term> left(before.operands().begin(), before.operands().end());
        std::vector<Term> right(after.operands().begin(), after.operands().end());
        if (commutes(before.op())) {
            for (auto* side : {&left, &right})
                std::ranges::stable_sort(*side, {},
                                         [&](Term each) { return shape_of(each, collect_); });
        }
        // An operator over constants alone has been folded away.
        const bool has_one_term =
            is_lanewise(before.op()) &&
            std::ranges::count_if(left, is_constant_pattern) + 1 == std::ssize(left);
        const size_t found_before = innermost.size();
        Position position{before.op(), {}};
        for (size_t i = 0; i < left.size(); i++) {
            align_sums(left[i], right[i], commutes(before.op()) ? 0 : static_cast<int>(i),
                       has_one_term, position);
        }
        const bool differs = std::ranges::any_of(
            position.changes, [](const Change& each) { return each.before != each.after; });
        if (differs && innermost.size() == found_before) innermost.push_back(position);
    }

    const Rewrite& rewrite_;
    Collect collect_;
};

enum class Count : uint8_t { Nonzero, Negative, Positive, Magnitude };

// A natural number read off the constants of one operand.
struct Measure {
    int operand;
    Role role;
    Count count;

    // Before and after. Empty if the rule's effect on it cannot be known.
    std::optional<std::pair<Term, Term>> of(const Position& position, Context& context) const {
        std::pair totals{context.index(0), context.index(0)};
        for (const Change& change : position.changes) {
            if (change.operand != operand ||
                (change.role == Role::Coefficient) != (role == Role::Coefficient))
                continue;
            const bool is_ambiguous = change.role == Role::Either && role != Role::Either;
            if (change.before == change.after ||
                (!is_ambiguous && role != Role::Either && change.role != role))
                continue;
            if (is_ambiguous || !change.after) return std::nullopt;
            totals = {totals.first + size_of(change.before), totals.second + size_of(change.after)};
        }
        return totals;
    }

    Term size_of(Term constant) const {
        const Term value = as_index(constant);
        if (count == Count::Magnitude) return make(Op::Abs, {value});
        return cast(Elem::Index, count == Count::Nonzero
                                     ? ne(value, 0)
                                     : (count == Count::Negative ? value < 0 : 0 < value));
    }
};

// A weaker condition, in which each quotient and remainder is an unknown no larger than it can be.
// That is mostly enough, and far easier for Z3.
Term with_sizes_alone(Term condition) {
    Term laws = condition.context().truth(true);
    const Term linear = transform(condition, nullptr, [&](Term each) {
        if ((!each.is(Op::Div) && !each.is(Op::Mod)) || each.type() != Elem::Index ||
            each.right().is(Op::Const))
            return each;
        const Term unknown = each.context().fresh("part");
        const auto size = [](Term term) { return make(Op::Abs, {term}); };
        laws = both(laws, each.is(Op::Div) ? size(unknown) <= size(each.left())
                                           : is_below(unknown, max(size(each.right()), 1)));
        return unknown;
    });
    return both(linear, laws);
}

// A rewrite, in the cases that no measure so far has shown to shrink.
struct Open {
    const Rewrite* rewrite;
    Position position;
    Term cases;
};

class Orderer {
public:
    explicit Orderer(const ProofCache& cache) : cache_(cache) {}

    // Takes, in turn, any measure that none of them raises and that settles more cases.
    void order(std::vector<Open>& open) {
        std::erase_if(open, [&](const Open& each) { return is_impossible(each.cases); });
        std::vector<Measure> unused;
        for (const Count count :
             {Count::Nonzero, Count::Magnitude, Count::Negative, Count::Positive}) {
            for (const Role role : {Role::Offset, Role::Coefficient, Role::Lone, Role::Either}) {
                for (const int operand : {0, 1, 2}) unused.push_back({operand, role, count});
            }
        }
        for (size_t before = 0; !open.empty() && before != unused.size();) {
            before = unused.size();
            std::erase_if(unused, [&](const Measure& measure) { return use(measure, open); });
        }
    }

private:
    bool is_impossible(Term cases) {
        const Query query{cases, cases.context().truth(false), cases.context().truth(true)};
        const std::string script = solver_.smt_lib(query);
        if (cache_.holds(script)) return true;
        const auto is_refuted = [&](Term condition) {
            return solver_.decide({condition, query.left, query.right}, Effort::Compiling)
                       .verdict == Verdict::Yes;
        };
        if (guess_counterexample(query, 200) ||
            !(is_refuted(with_sizes_alone(cases)) || is_refuted(cases)))
            return false;
        cache_.add(script);
        return true;
    }

    bool use(const Measure& measure, std::vector<Open>& open) {
        std::vector<Open> rest;
        for (const Open& each : open) {
            const auto values = measure.of(each.position, each.cases.context());
            if (!values) return false;
            const auto [before, after] = *values;
            if (before != after && !is_impossible(both(each.cases, before < after))) return false;
            rest.push_back({each.rewrite, each.position,
                            before == after ? each.cases : both(each.cases, eq(before, after))});
        }
        for (size_t i = rest.size(); i-- > 0;) {
            if (rest[i].cases != open[i].cases && is_impossible(rest[i].cases))
                rest.erase(rest.begin() + static_cast<ptrdiff_t>(i));
        }
        open = rest;
        return true;
    }

    const ProofCache& cache_;
    Solver solver_;
};

}  // namespace

bool keeps_shape(const Rewrite& rewrite, Collect collect) {
    return !is_statement(rewrite.pattern) &&
           shape_of(rewrite.pattern, collect) == shape_of(rewrite.replacement, collect);
}

std::vector<Rewrite> remove_shrinking(const std::vector<Rewrite>& rewrites, Collect collect,
                                      const ProofCache& cache) {
    std::vector<Rewrite> left;
    std::map<Op, std::vector<Open>> by_op;
    for (const Rewrite& each : rewrites) {
        const Alignment alignment(each, collect);
        if (alignment.innermost.size() != 1) {
            left.push_back(each);
            continue;
        }
        Term cases = alignment.something_changes;
        for (const Term guard : conjuncts(each.instance->guard)) {
            if (is_constant_pattern(guard)) cases = both(cases, plain(guard));
        }
        for (const Term constant : alignment.nonzero)
            cases = both(cases, ne(as_index(constant), 0));
        by_op[alignment.innermost[0].op].push_back({&each, alignment.innermost[0], cases});
    }
    Orderer orderer(cache);
    for (auto& [op, open] : by_op) {
        orderer.order(open);
        for (const Open& each : open) left.push_back(*each.rewrite);
    }
    return left;
}

}  // namespace pleat
