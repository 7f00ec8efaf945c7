#include "rulegen/terminate/path_order.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <tuple>

#include "core/elaborate/pattern_variables.h"
#include "core/ir/statement.h"
#include "core/logic/z3_solvers.h"
#include "core/rules/pattern.h"
#include "core/term/traverse.h"
#include "rulegen/prove/lanes.h"
#include "rulegen/prove/obligation.h"

namespace pleat {
namespace {

constexpr unsigned rlimit = 20'000'000;
constexpr size_t most_absent = 6;

using Bag = std::vector<size_t>;  // The numbers of atoms, in order.

struct Atom {
    enum class Kind : uint8_t { Constant, Variable, StatementVariable, Call, CommutingCall };
    Kind kind;
    std::string name;
    std::vector<Bag> operands = {};

    bool is_call() const { return kind >= Kind::Call; }
    bool operator<(const Atom& other) const {
        return std::tie(kind, name, operands) < std::tie(other.kind, other.name, other.operands);
    }
};

struct Sides {
    Term pattern;
    Term replacement;
};

// A summand may match nothing, and a coefficient 1. The term then lacks what the pattern shows.
TermMap<int64_t> maybe_absent(const Rewrite& rewrite, Collect collect) {
    TermMap<int64_t> absent;
    for (const Term each : post_order(rewrite.pattern)) {
        if (!is_sum_pattern(each, collect)) continue;
        for (const auto& [atom, coefficient] : pattern_summands(each)) {
            if (!atom) continue;
            if (!coefficient && atom.is(Op::Var)) absent[atom] = 0;
            if (coefficient && without_lanes(coefficient).is(Op::Var))
                absent[without_lanes(coefficient)] = 1;
        }
    }
    return absent;
}

// The rewrite with each choice of those parts left out, where it still does something.
std::vector<Sides> shapes_of(const Rewrite& rewrite, const TermMap<int64_t>& absent,
                             Collect collect) {
    std::vector<TermMap<Term>> choices{{}};
    for (const auto& [variable, value] : absent) {
        for (size_t i = choices.size(); i-- > 0;) {
            choices.push_back(choices[i]);
            choices.back()[variable] = like(variable, value);
        }
    }
    std::vector<Sides> shapes;
    for (const TermMap<Term>& choice : choices) {
        const auto given = [&](Term term) {
            return canonical_pattern(substitute(term, choice), collect);
        };
        const Sides sides{given(rewrite.pattern), given(rewrite.replacement)};
        if (sides.pattern != sides.replacement && !is_constant_pattern(sides.pattern) &&
            !given(plain(rewrite.instance->guard)).is_constant(0))
            shapes.push_back(sides);
    }
    return shapes;
}

class PathOrder {
public:
    explicit PathOrder(Collect collect) : collect_(collect) {}

    z3::context z3;

    // Whether it does not grow, and whether it shrinks.
    std::pair<z3::expr, z3::expr> demands(const Rewrite& rewrite) {
        const TermMap<int64_t> absent = maybe_absent(rewrite, collect_);
        std::pair all{z3.bool_val(absent.size() <= most_absent), z3.bool_val(true)};
        if (all.first.is_false()) return all;
        rewrite_ = &rewrite;
        for (const auto& [pattern, replacement] : shapes_of(rewrite, absent, collect_)) {
            const Bag before = bag(pattern, Side::Pattern);
            const Bag after = bag(replacement, Side::Replacement);
            all = {all.first && at_least(before, after), all.second && greater(before, after)};
        }
        return all;
    }

private:
    // In doubt, a pattern is taken to be small and a replacement great.
    enum class Side : bool { Pattern, Replacement };

    Bag single(Atom atom) {
        const auto [entry, is_new] = numbers_.try_emplace(std::move(atom), atoms_.size());
        if (is_new) atoms_.push_back(&entry->first);
        return {entry->second};
    }

    static void add(Bag& all, const Bag& more) {
        all.insert(all.end(), more.begin(), more.end());
        std::ranges::sort(all);
    }

    int copies(const PatternSummand& summand, Side side) const {
        if (!summand.coefficient) return 1;
        if (side == Side::Replacement) return 2;
        // `-x` is less than `x` where that stands for `-a`.
        if (summand.atom.is(Op::Var) &&
            std::ranges::count(rewrite_->atoms, summand.atom.symbol()) == 0)
            return 0;
        return summand.coefficient.is(Op::Const) || without_lanes(summand.coefficient).is(Op::Var)
                   ? 2
                   : 1;
    }

    // No block holds an empty one.
    bool may_be_no_statement(Term variable) const {
        const auto holds_it = [&](Term block) {
            return std::ranges::count(block.operands(), variable) > 0;
        };
        return is_statement(variable) &&
               (is_run(variable) ||
                std::ranges::none_of(find_all(rewrite_->pattern, Op::Block), holds_it));
    }

    Bag bag(Term term, Side side) {
        if (is_constant_pattern(term) || (term.is(Op::Block) && term.arity() == 0))
            return single({Atom::Kind::Constant, ""});
        if (term.is(Op::Var)) {
            return single(
                {may_be_no_statement(term) ? Atom::Kind::StatementVariable : Atom::Kind::Variable,
                 std::string(term.name())});
        }
        if (term.is(Op::Substitute)) return bag(term.last(), side);
        Bag all;
        if (is_sum_pattern(term, collect_)) {
            for (const PatternSummand& each : pattern_summands(term)) {
                for (int i = each.atom ? copies(each, side) : 1; i > 0; i--)
                    add(all, bag(each.atom ? each.atom : each.coefficient, side));
            }
        } else if (term.is(Op::Block) ||
                   (collect_ == Collect::Yes && associates(term.op(), term.elem()))) {
            for (const Term each : term.operands()) add(all, bag(each, side));
        } else {
            all = single(call(term, side));
        }
        return all;
    }

    Atom call(Term term, Side side) {
        Atom atom{commutes(term.op()) ? Atom::Kind::CommutingCall : Atom::Kind::Call,
                  fmt::format("{} {} {}", info(term.op()).enumerator,
                              term.is(Op::Declared) ? term.name() : "", name_of(term.elem()))};
        if (is_vector_store(term)) atom.name += " of lanes";
        for (const Term each : term.operands()) {
            // No statement rule can undo what expression rules do, so there expressions are free.
            if (is_statement(term) && !is_statement(each)) continue;
            atom.operands.push_back(bag(each, side));
            atom.name += fmt::format(" {}", name_of(each.elem()));
        }
        if (commutes(term.op())) std::ranges::sort(atom.operands);
        return atom;
    }

    static Bag without(const Bag& all, const Bag& part) {
        Bag rest;
        std::ranges::set_difference(all, part, std::back_inserter(rest));
        return rest;
    }

    z3::expr at_least(const Bag& a, const Bag& b) {
        return without(b, a).empty() ? z3.bool_val(true) : greater(a, b);
    }

    z3::expr greater(const Bag& a, const Bag& b) {
        const Bag lost = without(a, b);
        // A statement variable may stand for no statement.
        z3::expr all = z3.bool_val(std::ranges::any_of(lost, [&](size_t each) {
            return atoms_[each]->kind != Atom::Kind::StatementVariable;
        }));
        for (const size_t gained : without(b, a)) {
            z3::expr any = z3.bool_val(false);
            for (const size_t each : lost) any = any || greater(each, gained);
            all = all && any;
        }
        return all;
    }

    z3::expr greater(size_t a, size_t b) {
        if (const auto found = greater_.find({a, b}); found != greater_.end()) return found->second;
        const Atom& left = *atoms_[a];
        const Atom& right = *atoms_[b];
        z3::expr holds = z3.bool_val(left.is_call() && right.kind == Atom::Kind::Constant);
        for (const Bag& operand : left.operands) holds = holds || at_least(operand, {b});
        if (left.is_call() && right.is_call()) {
            z3::expr dominates = rank(left) > rank(right) ||
                                 (rank(left) == rank(right) && has_greater_operands(left, right));
            for (const Bag& operand : right.operands)
                dominates = dominates && greater(Bag{a}, operand);
            holds = holds || dominates;
        }
        return greater_.emplace(std::pair(a, b), holds).first->second;
    }

    z3::expr rank(const Atom& call) { return z3.int_const(("rank of " + call.name).c_str()); }
    z3::expr reads_backwards(const Atom& call) {
        return z3.bool_const(("backwards " + call.name).c_str());
    }

    // Operators of one rank are compared only if they compare their operands in the same way.
    z3::expr has_greater_operands(const Atom& left, const Atom& right) {
        const std::vector<Bag>& a = left.operands;
        const std::vector<Bag>& b = right.operands;
        if (left.kind != right.kind || a.size() != b.size()) return z3.bool_val(false);
        if (left.kind == Atom::Kind::CommutingCall) {
            z3::expr any = z3.bool_val(false);
            for (size_t i = 0; i < 2 && a.size() == 2; i++) {
                for (size_t j = 0; j < 2; j++) {
                    any = any || (greater(a[i], b[j]) &&
                                  (at_least(a[1 - i], b[1 - j]) || greater(a[i], b[1 - j])));
                }
            }
            return any;
        }
        z3::expr forwards = z3.bool_val(false);
        z3::expr backwards = z3.bool_val(false);
        for (size_t i = 0, j = a.size(); j-- > 0; i++) {
            forwards = greater(a[j], b[j]) || (at_least(a[j], b[j]) && forwards);
            backwards = greater(a[i], b[i]) || (at_least(a[i], b[i]) && backwards);
        }
        return reads_backwards(left) == reads_backwards(right) &&
               z3::ite(reads_backwards(left), backwards, forwards);
    }

    Collect collect_;
    const Rewrite* rewrite_ = nullptr;
    std::map<Atom, size_t> numbers_;
    std::vector<const Atom*> atoms_;
    std::map<std::pair<size_t, size_t>, z3::expr> greater_;
};

}  // namespace

std::vector<Rewrite> remove_descending(const std::vector<Rewrite>& rewrites, Collect collect) {
    if (std::ranges::any_of(rewrites,
                            [](const Rewrite& each) { return each.instance->is_about_arrays(); }))
        return rewrites;
    PathOrder order(collect);
    z3::solver solver = linear_solver(order.z3, rlimit);
    z3::expr_vector shrinks(order.z3);
    for (const Rewrite& each : rewrites) {
        const auto [does_not_grow, does_shrink] = order.demands(each);
        solver.add(does_not_grow);
        shrinks.push_back(does_shrink);
    }
    solver.push();
    solver.add(z3::mk_and(shrinks));
    if (solver.check() == z3::sat) return {};
    solver.pop();
    solver.add(z3::mk_or(shrinks));
    if (solver.check() != z3::sat) return rewrites;
    const z3::model model = solver.get_model();
    std::vector<Rewrite> rest;
    for (int i = 0; i < std::ssize(rewrites); i++) {
        if (!model.eval(shrinks[i], true).is_true()) rest.push_back(rewrites[i]);
    }
    return rest;
}

}  // namespace pleat
