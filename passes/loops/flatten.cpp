// Lays arrays out in memory, last dimension contiguous, and turns coordinates into positions.
#include <fmt/format.h>

#include <algorithm>

#include "core/ir/strides.h"
#include "passes/analysis/entry.h"
#include "passes/analysis/markers.h"
#include "passes/passes.h"

namespace pleat {
namespace {

struct Axis {
    Term begin;
    Term extent;
    Term factor;  // Null unless the dimension is folded.
    Term stride;

    Term slot(Term coordinate) const {
        return factor ? (coordinate - begin) % factor : coordinate - begin;
    }
};

// In cache lines. Padding adds at most a sixteenth to a row.
constexpr int64_t shortest_padded_row = 16;

constexpr int64_t largest_tile = 1024;  // In elements.

bool is_filled_by_vectors(const Realize& realize) {
    const auto fills_it = [&](Term each) {
        return each.is(Op::For) && Loop::of(each).has(Attribute::Vectorized) &&
               std::ranges::count(find_all(each, Op::Provide), realize.array, array_of) > 0;
    };
    const auto may_mention = [&](Term each) {
        return is_statement(each) && (each.variable_bits() & realize.array.variable_bits()) != 0;
    };
    return std::ranges::any_of(post_order(realize.body, may_mention), fills_it);
}

class Flattener {
public:
    explicit Flattener(Compilation& compilation)
        : compilation_(compilation), context_(compilation.context()) {
        rules_.set_constructor("position", [this](Terms arguments) {
            return position(array_of(arguments.front()), coordinates_of(arguments.front()));
        });
        for (const auto* group : {&compilation.pipeline.inputs, &compilation.pipeline.outputs}) {
            for (const Parameter& parameter : *group) {
                std::vector<Axis> axes;
                for (const Term size : parameter.shape)
                    axes.push_back({context_.index(0), size, {}, {}});
                lay_out(parameter.variable, axes);
                const std::vector<Term> strides =
                    given_strides(compilation.pipeline, parameter.variable);
                for (size_t d = 0; d < strides.size(); d++)
                    layouts_.at(parameter.variable)[d].stride = strides[d];
            }
        }
    }

    Term statement(Term node) {
        switch (node.op()) {
        case Op::Realize: return storage(Realize::of(node));
        case Op::Checked:
        case Op::Consume:
        case Op::Produce: return statement(without_marker(compilation_, node));
        case Op::Provide: return flat_access(with_operands_flat(node));
        case Op::Extern: return extern_call(node);
        default: return with_operands_flat(node);
        }
    }

private:
    Term with_operands_flat(Term node) {
        std::vector<Term> operands;
        for (const Term each : node.operands())
            operands.push_back(is_statement(each) ? statement(each) : expression(each));
        return with_children(node, operands);
    }

    void lay_out(Term array, std::vector<Axis> axes) {
        if (array.elem() == Elem::Tuple)
            throw Error(
                compilation_.pipeline.location_of(array),
                fmt::format("'{}' is a tuple; split_tuples must run before flatten", array.name()));
        Term stride = context_.index(1);
        for (auto axis = axes.rbegin(); axis != axes.rend(); ++axis) {
            axis->stride = stride;
            stride = stride * axis->extent;
        }
        layouts_[array] = std::move(axes);
    }

    Term position(Term array, Terms coordinates) const {
        Term total = context_.index(0);
        const std::vector<Axis>& axes = layouts_.at(array);
        for (size_t d = 0; d < axes.size(); d++)
            total = total + axes[d].slot(coordinates[d]) * axes[d].stride;
        return total;
    }

    Term flat_access(Term access) const {
        if (const Term flat = rewritten_once(compilation_, rules_, access)) return flat;
        throw Error(compilation_.pipeline.location_of(array_of(access)),
                    fmt::format("an access to '{}' has no flat form", array_of(access).name()),
                    "split_tuples, which also removes undef, must run before flatten");
    }

    Term expression(Term term) const {
        return transform(term, Op::Read, [&](Term read) { return flat_access(read); });
    }

    Term storage(const Realize& realize) {
        // The layout must not change when the memory that it was read from does.
        std::vector<std::pair<Term, Term>> fixed;
        const auto fix = [&](Term bound) {
            if (!bound.reads_memory()) return bound;
            fixed.emplace_back(context_.fresh(fmt::format("{}.bound", realize.array.name())),
                               expression(bound));
            return fixed.back().first;
        };
        std::vector<Axis> axes;
        for (const Range& range : realize.region) {
            const Term begin = fix(range.begin);
            axes.push_back({begin, fix(range.end) - begin, {}, {}});
        }
        Allocate allocate{realize.array, {}, realize.attributes, {}};
        for (const Term each : realize.attributes.operands()) {
            if (kind_of(each) != Attribute::Folded) continue;
            Axis& axis = axes[Folding::of(each).dimension.payload()];
            axis.factor = Folding::of(each).factor;
            axis.extent = min(axis.extent, axis.factor);
        }
        for (const Attribute done :
             {Attribute::Fold, Attribute::FoldBackward, Attribute::Folded, Attribute::Carries,
              Attribute::Async, Attribute::Ring, Attribute::Bounded})
            allocate.attributes = without_attribute(allocate.attributes, done);
        if (axes.size() > 1 && !axes.back().factor && is_filled_by_vectors(realize))
            axes.back().extent = row_length(axes, realize.array.elem());
        std::vector<Term> extents(axes.size());
        std::ranges::transform(axes, extents.begin(), &Axis::extent);
        allocate.extents = extents;
        lay_out(realize.array, axes);
        allocate.body = statement(realize.body);
        Term result = allocate.term();
        for (const auto& [variable, value] : fixed) result = let(variable, value, result);
        return result;
    }

    // The rows of a ragged tile are as long as any, so that masked vectors do not overlap. A
    // circular buffer stays in the cache, where a vector that crosses a line takes twice as long.
    Term row_length(std::span<const Axis> axes, Elem elem) {
        const Term row = axes.back().extent;
        const auto longest = [&](Term extent) {
            const std::optional<int64_t> most =
                compilation_.oracle.upper_bound(compilation_.simplify(extent), Tier::Facts);
            return std::clamp<int64_t>(most.value_or(INT64_MAX), 1, largest_tile + 1);
        };
        int64_t elements = 1;
        for (auto each = axes.rbegin(); each != axes.rend() && elements <= largest_tile; ++each)
            elements *= longest(each->extent);
        if (elements <= largest_tile) return like(row, longest(row));
        if (std::ranges::none_of(axes, [](const Axis& each) { return !!each.factor; })) return row;
        const int64_t line = cache_line_bytes / byte_width(elem);
        return select(row < line * shortest_padded_row, row, (row + (line - 1)) / line * line);
    }

    Term extern_call(Term call) const {
        std::vector<Term> checks;
        std::vector<Term> arguments;
        for (const Term each : call.operands()) {
            const Term argument = expression(each);
            arguments.push_back(argument.is(Op::Window) ? flat_window(call, argument, checks)
                                                        : argument);
        }
        return after_checks(checks, with_operands(call, arguments));
    }

    Term flat_window(Term call, Term window, std::vector<Term>& checks) const {
        const Term array = array_of(window);
        const Region region = window_region(window);
        std::vector<Term> corner;
        std::vector<Term> dimensions;
        for (size_t d = 0; d < region.size(); d++) {
            const Axis& axis = layouts_.at(array)[d];
            corner.push_back(region[d].begin);
            dimensions.insert(dimensions.end(),
                              {region[d].begin, max(region[d].extent(), 0), axis.stride});
            if (!axis.factor) continue;
            checks.push_back(
                check(axis.slot(region[d].begin) + region[d].extent() <= axis.factor,
                      fmt::format("the region {{}}..{{}} of '{}' in dimension {} would wrap around "
                                  "its fold, so '{}' cannot be handed it",
                                  array.name(), d, call.name()),
                      {region[d].begin, region[d].end}));
        }

        return FlatWindow{array, position(array, corner), dimensions}.term();
    }

    Compilation& compilation_;
    Context& context_;
    Ruleset rules_ = step_rules("flatten.elements");
    TermMap<std::vector<Axis>> layouts_;
};

}  // namespace

void flatten(Compilation& compilation) {
    compilation.pipeline.body = Flattener(compilation).statement(compilation.pipeline.body);
}

}  // namespace pleat
