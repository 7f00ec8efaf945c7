// Inputs and outputs are the only arrays whose size the compiler does not choose. An access to one
// is checked once on entry, by its bounds; or each time, where data decides the coordinate
// or its bounds would be too rough. So is each access of storage whose region is given.
#include <fmt/format.h>

#include <algorithm>

#include "passes/analysis/entry.h"
#include "passes/analysis/footprint.h"
#include "passes/passes.h"

namespace pleat {
namespace {

class BoundsChecker {
public:
    explicit BoundsChecker(Compilation& compilation)
        : compilation_(compilation), pipeline_(compilation.pipeline) {}

    Term with_data_checks(Term statement) {
        if (statement.is(Op::Checked)) return statement;
        if (statement.is(Op::Realize) && find_attribute(statement[2], Attribute::Bounded))
            bounded_[statement[0]] = Realize::of(statement).region;
        std::vector<Term> checks;
        for (const Term expression : own_expressions(statement)) {
            for (const Term read : find_all(expression, Op::Read))
                add_checks(read[0], coordinates_of(read), checks);
            if (expression.is(Op::Window)) add_window_checks(expression, checks);
        }
        const Term provide = statement.is(Op::Atomic) ? statement[0] : statement;
        if (provide.is(Op::Provide)) {
            add_checks(provide[0], provide[1].operands(), checks);
            return after_checks(checks, statement);
        }
        in_loops_.insert(bound_variables(statement).begin(), bound_variables(statement).end());
        const std::vector<Term> expressions = own_expressions(statement);
        const bool follows_data =
            std::ranges::any_of(expressions, [&](Term each) { return depends_on_data(each); });
        if (follows_data && !statement.is(Op::Realize))
            from_data_.insert(bound_variables(statement).begin(), bound_variables(statement).end());
        return after_checks(checks, compilation_.map_children(statement, [&](Term child) {
            return with_data_checks(child);
        }));
    }

    std::vector<Term> entry_checks(Term body) {
        const Term shadow = transform(
            body, [](Term each) { return each.contains(bit(Op::Read) | bit(Op::Provide)); },
            [&](Term each) {
                return each.is(Op::Checked) ? nothing(each.context()) : without_data(each);
            });
        std::vector<Term> checks;
        for (const auto* group : {&pipeline_.inputs, &pipeline_.outputs}) {
            for (const Parameter& parameter : *group) {
                if (parameter.shape.empty()) continue;
                for (const Touch& touch :
                     footprint(compilation_, shadow, parameter.variable, Accesses::Both))
                    add_entry_checks(parameter, touch, checks);
            }
        }
        return checks;
    }

private:
    bool depends_on_data(Term term) const {
        if (term.reads_memory() || from_data_.empty()) return term.reads_memory();
        return std::ranges::any_of(find_all(term, Op::Var),
                                   [&](Term each) { return from_data_.contains(each); });
    }

    // The bounds of `i ^ 1` or of a choice may be far wider than the values, and would refuse an
    // input that is large enough.
    bool is_checked_each_time(Term coordinate) const {
        constexpr OpMask rough = bit(Op::Cast) | bit(Op::Select) | bit(Op::Mod) | bit(Op::TRem);
        const auto varies_roughly = [&](Term each) {
            return (bit(each.op()) & rough) != 0 &&
                   std::ranges::any_of(find_all(each, Op::Var),
                                       [&](Term variable) { return in_loops_.contains(variable); });
        };
        return depends_on_data(coordinate) ||
               std::ranges::any_of(post_order(expand_declared(coordinate),
                                              [](Term each) { return each.contains(rough); }),
                                   varies_roughly);
    }

    void add_check(Term condition, Term array, Term size, size_t dimension,
                   std::vector<Term>& checks) {
        condition = compilation_.simplify(condition);
        if (condition.is_constant(1)) return;
        const Term added = check(
            condition,
            fmt::format("'{}' is too small: a coordinate in dimension {} is outside its size, {{}}",
                        array.name(), dimension),
            {size});
        if (std::ranges::count(checks, added) == 0) checks.push_back(added);
    }

    void add_checks(Term array, Terms coordinates, std::vector<Term>& checks) {
        const Parameter* parameter = pipeline_.parameter(array);
        for (size_t d = 0; parameter != nullptr && d < coordinates.size(); d++) {
            if (is_checked_each_time(coordinates[d]))
                add_check(is_below(coordinates[d], parameter->shape[d]), array, parameter->shape[d],
                          d, checks);
        }
        for (size_t d = 0; bounded_.contains(array) && d < coordinates.size(); d++)
            add_bounded_check(array, d, {coordinates[d], coordinates[d] + 1}, checks);
    }

    void add_window_checks(Term window, std::vector<Term>& checks) {
        const Parameter* parameter = pipeline_.parameter(window[0]);
        const Region region = window_region(window);
        for (size_t d = 0; parameter != nullptr && d < region.size(); d++) {
            if (depends_on_data(window))
                add_check(both(0 <= region[d].begin, region[d].end <= parameter->shape[d]),
                          window[0], parameter->shape[d], d, checks);
        }
        for (size_t d = 0; bounded_.contains(window[0]) && d < region.size(); d++)
            add_bounded_check(window[0], d, region[d], checks);
    }

    void add_bounded_check(Term array, size_t dimension, Range touched, std::vector<Term>& checks) {
        const Range has = bounded_.at(array)[dimension];
        add_check(both(has.begin <= touched.begin, touched.end <= has.end), array, has.extent(),
                  dimension, checks);
    }

    // A coordinate that is checked at run time counts as 0 here, which is inside any array that
    // has an element to access.
    Term without_data(Term node) const {
        if (!node.is(Op::Read) && !node.is(Op::Provide)) return node;
        const Term holder = node.is(Op::Read) ? node : node[1];
        std::vector<Term> operands(holder.operands().begin(), holder.operands().end());
        // The reads inside such a coordinate stay, as a factor that simplifies away.
        for (Term& each : operands) {
            if (pipeline_.parameter(node[0]) != nullptr && !each.type().is_array() &&
                is_checked_each_time(each))
                each = each * 0;
        }
        return node.is(Op::Read) ? with_operands(node, operands)
                                 : with_operand(node, 1, with_operands(holder, operands));
    }

    void add_entry_checks(const Parameter& parameter, const Touch& touch,
                          std::vector<Term>& checks) {
        for (size_t d = 0; d < touch.box.size(); d++) {
            const auto [low, high] = touch.box[d];
            if (!low || !high) {
                throw Error(pipeline_.location_of(parameter.variable),
                            fmt::format("'{}' is accessed at coordinates that have no bounds",
                                        parameter.variable.name()),
                            "clamp the coordinate");
            }
            const Term size = parameter.shape[d];
            const Term holds =
                compilation_.simplify(implies(touch.condition, both(0 <= low, high < size)));
            if (holds.is_constant(1)) continue;
            checks.push_back(check(holds,
                                   fmt::format("'{}' is too small: dimension {} has size {{}}, but "
                                               "coordinates {{}} to {{}} are needed",
                                               parameter.variable.name(), d),
                                   {size, low, high}));
        }
    }

    Compilation& compilation_;
    const Pipeline& pipeline_;
    TermMap<Region> bounded_;
    TermSet in_loops_;   // Variables that are bound inside the body.
    TermSet from_data_;  // Variables whose values data decides.
};

}  // namespace

void check_bounds(Compilation& compilation) {
    BoundsChecker checker(compilation);
    const Term body = checker.with_data_checks(compilation.pipeline.body);
    compilation.pipeline.body = transform(
        with_entry_checks(compilation, body, [&](Term rest) { return checker.entry_checks(rest); }),
        Op::Checked, [](Term each) { return each[0]; });
}

}  // namespace pleat
