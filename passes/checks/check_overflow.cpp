// Stops the pipeline where its own arithmetic overflows, as the interpreter does. Nothing here
// keeps compiled code right: widen_indices.h does that. So the bounds that passes compute are not
// checked, and nor is a coordinate, which fits if it is in bounds.
#include <fmt/format.h>

#include <algorithm>

#include "core/compile/index_ranges.h"
#include "core/reason/walk.h"
#include "passes/analysis/entry.h"
#include "passes/passes.h"

namespace pleat {
namespace {

// Parts of sums are left out: the canonical form regroups them, so they may not be the program's.
std::vector<Term> values_as_written(Terms expressions) {
    std::vector<Term> values;
    for (const Term root : expressions) {
        const std::vector<Term> order = post_order(expand_declared(root));
        TermSet outside_coordinates{order.back()};
        TermSet wanted{order.back()};
        for (auto node = order.rbegin(); node != order.rend(); ++node) {
            const bool holds_coordinates =
                node->is(Op::Read) || node->is(Op::List) || node->is(Op::Window);
            if (holds_coordinates || (node->elem() == Elem::Index && is_modular(*node) &&
                                      !outside_coordinates.contains(*node)))
                continue;
            for (const Term each : node->operands()) {
                outside_coordinates.insert(each);
                if (!is_index_sum(*node) || !is_index_sum(each)) wanted.insert(each);
            }
        }
        std::ranges::copy_if(order, std::back_inserter(values), [&](Term each) {
            return each.type() == Elem::Index && wanted.contains(each);
        });
    }
    return values;
}

// Where data overflows, the stage is at fault and not the arguments.
Term naming_stage(Term overflow, Term statement) {
    const std::vector<Term> stores = find_all(statement, Op::Provide);
    if (stores.empty()) return overflow;
    return check(Check::of(overflow).condition,
                 fmt::format("{} in '{}'", overflow.name(), array_of(stores.back()).name()));
}

Term unless_empty(Term extent, Term overflow) {
    return check(either(extent <= 0, Check::of(overflow).condition), std::string(overflow.name()));
}

class OverflowChecker {
public:
    explicit OverflowChecker(Compilation& compilation)
        : compilation_(compilation), ranges_(compilation.facts()) {
        ranges_.assume(size_limits(compilation));
    }

    // With the checks that rose to its top, after those that it opens with.
    Term settled(Term statement) {
        std::vector<Term> checks;
        statement = with_checks(statement, checks);
        const Terms items = list_operands(Op::Block, statement);
        const auto rest =
            std::ranges::find_if(items, [](Term each) { return !each.is(Op::Check); });
        checks.insert(checks.begin(), items.begin(), rest);
        return after_checks(checks, block(statement.context(), {rest, items.end()}));
    }

private:
    // A check that reads no memory rises out of the loops that it does not depend on, but not out
    // of a branch, which may be what keeps it from failing. So may an empty loop.
    Term with_checks(Term statement, std::vector<Term>& rising) {
        const IndexRanges::Scope scope(ranges_);
        std::vector<Term> checks;
        if (statement.is(Op::Provide) || statement.is(Op::Let) || statement.is(Op::If) ||
            statement.is(Op::Extern)) {
            for (const Term value : values_as_written(own_expressions(statement))) {
                if (ranges_.fits(value)) continue;
                const Term check = value.reads_memory() ? naming_stage(check_of(value), statement)
                                                        : check_of(value);
                std::vector<Term>& place = check.reads_memory() ? checks : rising;
                if (std::ranges::count(place, check) == 0) place.push_back(check);
            }
        }
        enter(statement);
        around_.push_back(statement);
        std::vector<Term> operands(statement.operands().begin(), statement.operands().end());
        std::vector<Term> inner;
        for (Term& each : operands) {
            if (!is_statement(each)) continue;
            if (statement.is(Op::If)) {
                const IndexRanges::Scope arm(ranges_);
                const If branch = If::of(statement);
                if (each != branch.otherwise) assume(branch.condition);
                each = settled(each);
            } else if (const auto check = Check::match(each); check && statement.is(Op::Block)) {
                assume(check->condition);
            } else {
                each = with_checks(each, binds(statement.op()) ? inner : rising);
            }
        }
        around_.pop_back();
        const Term extent =
            statement.is(Op::For) && !inner.empty() ? Loop::of(statement).range.extent() : Term();
        const bool needs_guard = extent && may_be_empty(extent);
        std::vector<Term> staying;
        for (Term check : inner) {
            const bool stays = (needs_guard && extent.reads_memory()) ||
                               std::ranges::any_of(bound_variables(statement),
                                                   [&](Term each) { return uses(check, each); });
            if (!stays && needs_guard) check = unless_empty(extent, check);
            if (std::ranges::count(rising, check) == 0) (stays ? staying : rising).push_back(check);
        }
        if (!staying.empty()) operands.back() = after_checks(staying, operands.back());
        return after_checks(checks, with_children(statement, operands));
    }

    // A loop over a stage's box does not count: its range would keep checks from rising further.
    bool may_be_empty(Term extent) {
        if (ranges_.of(canonicalised(extent)).low > 0) return false;
        if (is_fixed(extent) || extent.reads_memory()) return true;
        const FactScope scope(compilation_.facts());
        for (const Term outer : around_) {
            if (outer.is(Op::Produce) &&
                std::ranges::any_of(bound_variables(outer),
                                    [&](Term each) { return uses(extent, each); }))
                return false;
            if (outer.is(Op::For) || outer.is(Op::Let)) enter_body(compilation_.facts(), outer);
        }
        return !compilation_.known(0 < extent);
    }

    bool is_fixed(Term term) const {
        return !term.reads_memory() &&
               std::ranges::none_of(find_all(term, Op::Var),
                                    [&](Term each) { return inner_variables_.contains(each); });
    }

    void assume(Term condition) {
        if (!condition.reads_memory()) ranges_.assume(compilation_.simplify(condition));
    }

    void enter(Term statement) {
        std::vector<std::pair<Term, Interval>> bound;
        const auto bind = [&](Term variable, Term value) {
            if (integers.has(variable.elem()))
                bound.emplace_back(variable, ranges_.of(expand_declared(value)));
        };
        if (const auto let = Let::match(statement)) bind(let->variable, let->value);
        if (statement.is(Op::Produce)) {
            const Produce produce = Produce::of(statement);
            for (size_t d = 0; d < produce.region.size(); d++) {
                bind(produce.variables[d].begin, produce.region[d].begin);
                bind(produce.variables[d].end, produce.region[d].end);
            }
        }
        if (statement.is(Op::For)) ranges_.enter(Loop::of(statement));
        ranges_.forget_memory();
        for (const auto& [variable, range] : bound) ranges_.confine(variable, range);
        inner_variables_.insert(bound_variables(statement).begin(),
                                bound_variables(statement).end());
    }

    // A parameter that is added to something small is checked once, to be in half of the range.
    // That stops only a sum that is near the limit, and leaves the loops as they are.
    Term check_of(Term value) {
        const Term sum = canonicalised(value);
        Term offset = like(value, 0);
        Interval rest = Interval::point(0);
        bool varies = false;
        for (const Term each : list_operands(Op::Add, sum)) {
            varies |= !is_fixed(each);
            const Interval range = ranges_.of(each);
            if (is_fixed(each) && !each.is(Op::Const) && !range.within(small_range)) {
                offset = offset + each;
            } else {
                rest = rest + range;
            }
        }
        const bool is_offset = varies && rest.within(small_range) && !offset.is(Op::Const);
        const Term check =
            overflow_check(make(Op::IndexFits, {is_offset ? canonicalised(offset * 2) : value}),
                           is_offset ? offset : value);
        ranges_.assume(Check::of(check).condition);
        ranges_.confine(value, machine_range);
        return check;
    }

    static constexpr Interval small_range{-(Wide{1} << 60), Wide{1} << 60};

    Compilation& compilation_;
    IndexRanges ranges_;
    TermSet inner_variables_;
    std::vector<Term> around_;  // The statements that hold the present one.
};

}  // namespace

void check_overflow(Compilation& compilation) {
    compilation.pipeline.body = OverflowChecker(compilation).settled(compilation.pipeline.body);
}

}  // namespace pleat
