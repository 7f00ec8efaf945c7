// Inputs and outputs are the only arrays whose size the compiler does not choose. An access to one
// is checked once on entry, by its bounds; or each time, where data decides the coordinate
// or its bounds would be too rough. So is each access of storage whose region is given.
#include <fmt/format.h>

#include <algorithm>

#include "core/ir/source_map.h"
#include "passes/analysis/entry.h"
#include "passes/analysis/footprint.h"
#include "passes/analysis/markers.h"
#include "passes/passes.h"

namespace pleat {
namespace {

constexpr int tallest_gather = 24;

// Each check of a gather repeats the gathers inside it, so those of a deep nest get names.
Term with_gathers_named(Term body) {
    const auto is_tall = [](Term each) { return each.height() > tallest_gather; };
    const auto is_wanted = [&](Term each) {
        return is_statement(each) && is_tall(each) && !each.is(Op::Atomic) && !each.is(Op::Checked);
    };
    return transform(body, is_wanted, [&](Term statement) {
        if (!statement.is(Op::Provide)) return statement;
        std::vector<std::pair<Term, Term>> named;
        statement = transform(statement, Op::Read, [&](Term each) {
            if (!is_tall(each) || each.elem() == Elem::Tuple ||
                std::ranges::none_of(coordinates_of(each), &Term::reads_memory))
                return each;
            return named.emplace_back(each.context().fresh("gathered", each.type()), each).first;
        });
        for (auto each = named.rbegin(); each != named.rend(); ++each)
            statement = let(each->first, each->second, statement);
        return statement;
    });
}

class BoundsChecker {
public:
    explicit BoundsChecker(Compilation& compilation)
        : compilation_(compilation), pipeline_(compilation.pipeline) {}

    // Entry checks come first, since they find which arrays need checks at each access.
    Term run() {
        const Term given = with_gathers_named(pipeline_.body);
        find_variables(given);
        const Term body =
            with_entry_checks(compilation_, given, [&](Term rest) { return entry_checks(rest); });
        return transform(with_access_checks(body), Op::Checked,
                         [&](Term each) { return without_marker(compilation_, each); });
    }

private:
    void find_variables(Term statement) {
        const Terms variables = bound_variables(statement);
        in_loops_.insert(variables.begin(), variables.end());
        const auto follows_data = [&](Term each) { return depends_on_data(each); };
        if (!variables.empty() && !statement.is(Op::Realize) &&
            std::ranges::any_of(own_expressions(statement), follows_data))
            from_data_.insert(variables.begin(), variables.end());
        for (const Term each : statement.operands()) {
            if (is_statement(each) && !each.is(Op::Checked)) find_variables(each);
        }
    }

    Term with_access_checks(Term statement) {
        if (statement.is(Op::Checked)) return statement;
        if (const auto hint = Prefetch::match(statement);
            hint && std::ranges::any_of(coordinates_of(hint->element), &Term::reads_memory))
            return dropped(*hint);
        if (const auto realize = Realize::match(statement)) {
            bounded_.erase(realize->array);
            if (find_attribute(realize->attributes, Attribute::Bounded)) {
                if (const Term held = with_region_held(*realize)) return with_access_checks(held);
                bounded_[realize->array] = realize->region;
            }
        }
        std::vector<Term> checks;
        for (const Term expression : own_expressions(statement)) {
            for (const Term read : find_all(expression, Op::Read))
                add_checks(Read::of(read).array, coordinates_of(read), checks);
            if (const auto window = Window::match(expression))
                add_window_checks(*window, depends_on_data(expression), checks);
        }
        if (const auto provide =
                Provide::match(statement.is(Op::Atomic) ? Atomic::of(statement).body : statement)) {
            add_checks(provide->array, provide->coordinates, checks);
            return after_checks(checks, statement);
        }
        return after_checks(checks, compilation_.map_children(statement, [&](Term child) {
            return with_access_checks(child);
        }));
    }

    // A hint cannot fail, so nothing would keep the reads of its coordinates in bounds.
    Term dropped(const Prefetch& hint) {
        const Term array = array_of(hint.element);
        compilation_.warn(
            pipeline_.location_of(array),
            fmt::format("a prefetch of '{}' is dropped: data decides its place", array.name()));
        return nothing(compilation_.context());
    }

    // The body may change what the region read. Null if it reads nothing.
    static Term with_region_held(Realize realize) {
        Region region = realize.region;
        std::vector<std::pair<Term, Term>> lets;
        for (Range& range : region) {
            for (Term* end : {&range.begin, &range.end}) {
                if (!end->reads_memory()) continue;
                const Term name = end->context().fresh("bound");
                lets.emplace_back(name, std::exchange(*end, name));
            }
        }
        if (lets.empty()) return {};
        realize.region = region;
        Term held = realize.term();
        for (const auto& [name, value] : lets) held = let(name, value, held);
        return held;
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
                     judged_footprint(compilation_, shadow, parameter.variable))
                    add_entry_checks(parameter, touch, checks);
            }
        }
        return checks;
    }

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
        if (std::ranges::count(checks, added) == 0)
            checks.push_back(sources_.guarding(added, array));
    }

    void add_checks(Term array, Terms coordinates, std::vector<Term>& checks) {
        const Parameter* parameter = pipeline_.parameter(array);
        for (size_t d = 0; parameter != nullptr && d < coordinates.size(); d++) {
            if (is_checked_each_time(coordinates[d]) || is_loose(array, d))
                add_check(is_below(coordinates[d], parameter->shape[d]), array, parameter->shape[d],
                          d, checks);
        }
        for (size_t d = 0; bounded_.contains(array) && d < coordinates.size(); d++)
            add_bounded_check(array, d, {coordinates[d], coordinates[d] + 1}, checks);
    }

    void add_window_checks(const Window& window, bool follows_data, std::vector<Term>& checks) {
        const auto& [array, region] = window;
        const Parameter* parameter = pipeline_.parameter(array);
        for (size_t d = 0; parameter != nullptr && d < region.size(); d++) {
            if (follows_data || is_loose(array, d))
                add_check(both(0 <= region[d].begin, region[d].end <= parameter->shape[d]), array,
                          parameter->shape[d], d, checks);
        }
        for (size_t d = 0; bounded_.contains(array) && d < region.size(); d++)
            add_bounded_check(array, d, region[d], checks);
    }

    bool is_loose(Term array, size_t dimension) const {
        return std::ranges::count(loose_, std::pair(array, dimension)) > 0;
    }

    void add_bounded_check(Term array, size_t dimension, Range touched, std::vector<Term>& checks) {
        const Range has = bounded_.at(array)[dimension];
        add_check(both(has.begin <= touched.begin, touched.end <= has.end), array, has.extent(),
                  dimension, checks);
    }

    // A coordinate that is checked at run time counts as 0 here, which is inside any array that
    // has an element to access.
    Term without_data(Term node) const {
        // The reads inside such a coordinate stay, as a factor that simplifies away.
        const auto shadowed = [&](auto access) {
            if (pipeline_.parameter(access.array) == nullptr) return node;
            std::vector<Term> coordinates(access.coordinates.begin(), access.coordinates.end());
            for (Term& each : coordinates) each = is_checked_each_time(each) ? each * 0 : each;
            access.coordinates = coordinates;
            return access.term();
        };
        if (node.is(Op::Read)) return shadowed(Read::of(node));
        return node.is(Op::Provide) ? shadowed(Provide::of(node)) : node;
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
            if (!touch.is_tight) {
                loose_.emplace_back(parameter.variable, d);
                continue;
            }
            checks.push_back(sources_.guarding(
                check(holds,
                      fmt::format("'{}' is too small: dimension {} has size {{}}, but "
                                  "coordinates {{}} to {{}} are needed",
                                  parameter.variable.name(), d),
                      {size, low, high}),
                parameter.variable));
        }
    }

    Compilation& compilation_;
    const Pipeline& pipeline_;
    SourceMap& sources_ = source_map_of(compilation_.pipeline);
    TermMap<Region> bounded_;
    // Dimensions whose bounds are not known to be inside the array, nor to be reached.
    std::vector<std::pair<Term, size_t>> loose_;
    TermSet in_loops_;   // Variables that are bound inside the body.
    TermSet from_data_;  // Variables whose values data decides.
};

}  // namespace

void check_bounds(Compilation& compilation) {
    compilation.pipeline.body = BoundsChecker(compilation).run();
}

}  // namespace pleat
