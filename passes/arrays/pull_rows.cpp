// Fusion of a map whose reader takes whole rows of it, or copies another view of it.
#include <fmt/format.h>

#include <algorithm>

#include "passes/arrays/elements.h"
#include "passes/arrays/fusion.h"
#include "passes/arrays/nesting.h"

namespace pleat {
namespace {

// The first coordinate of every element of the map's results that the user can reach. Null if they
// differ.
Term only_row(Compilation& compilation, Term map, Term user) {
    const auto is_result = [&](Term array) {
        return std::ranges::count(binders_of(map), array, variable_of) > 0;
    };
    const Term any = compilation.context().variable("any coordinate");
    Term row;
    bool is_same = true;
    post_order(user, [&](Term each) {
        const bool is_seen = is_view(each.op()) && is_result(array_under(each));
        const Term access = is_seen ? element(each, Values(rank_of(each), any)) : each;
        if (access.is(Op::Read) && is_result(array_of(access))) {
            const Term first = coordinates_of(access).front();
            is_same = is_same && !uses(first, any) && (!row || row == compilation.simplify(first));
            if (is_same) row = compilation.simplify(first);
        }
        return is_same && each.reads_memory() && !is_view(each.op());
    });
    return is_same ? row : Term();
}

// Computes one row of a map, in the outermost body that has its index.
class RowPlacer {
public:
    RowPlacer(Compilation& compilation, Term map, Term row, Term user)
        : nesting_(compilation), map_(map), row_(row) {
        for (const Term each : post_order(user, [](Term part) { return part.reads_memory(); })) {
            for (const Term binder : names_made_by(each)) {
                if (rank_of(binder) == 0 && uses(row, binder) && each != user)
                    awaited_.insert(binder);
            }
        }
    }

    // Empty if the row might be computed twice.
    std::optional<std::vector<Term>> around(Term user) {
        std::vector<Term> items = placed({{user}, {}}).items;
        return is_placed_ ? std::optional(std::move(items)) : std::nullopt;
    }

private:
    bool mentions_map(Term term) const {
        return std::ranges::any_of(binders_of(map_),
                                   [&](Term each) { return uses(term, variable_of(each)); });
    }

    Body placed(Body body) {
        auto first = body.items.begin();
        for (; first != body.items.end() && !mentions_map(*first); ++first) {
            for (const Term binder : binders_of(*first)) awaited_.erase(binder);
        }
        if (first == body.items.end() && !mentions_map(list(map_.context(), body.results)))
            return body;
        if (awaited_.empty()) {
            is_placed_ = nesting_.is_injective({&row_, 1}) && is_safe_in(body);
            const std::vector<Term> items = is_placed_ ? row_items() : Values();
            body.items.insert(first, items.begin(), items.end());
        } else if (first != body.items.end() && first->is(Op::Bind)) {
            awaited_.erase(first_parameter(value_of(*first)));
            *first = nesting_.inside(*first, [&](Body inner) { return placed(std::move(inner)); });
        }
        return body;
    }

    // A branch or an empty loop further in may be all that keeps the index from overflowing.
    bool is_safe_in(const Body& body) {
        return nesting_.fits(row_) ||
               nesting_.is_checked(is_below(row_, Sweep::of(map_).width), body.items);
    }

    // The check of the index may still lie ahead. If it does not, the guard is found to hold.
    std::vector<Term> row_items() const {
        const Sweep map = Sweep::of(map_);
        Body row{map.items, {}};
        row.items.insert(row.items.begin(), binding(map.index, row_));
        Values rows;
        std::vector<Term> items(1);
        for (const auto& [sink, binders] : map.sinks) {
            rows.push_back(new_row(binders.front()));
            row.items.push_back(binding(rows.back(), Each::of(sink).value));
            items.push_back(every_row(binders.front(), rows.back()));
        }
        row.results = rows;
        items.front() = binding(rows, guarded(is_below(row_, map.width), row));
        return items;
    }

    Nesting nesting_;
    Term map_;
    Term row_;
    TermSet awaited_;  // The variables of the row's index that are not yet bound.
    bool is_placed_ = false;
};

// Adds maps that copy the part of the view at these coordinates, and gives their result.
Term copy_of(Term view, Values coordinates, std::vector<Term>& items) {
    Context& context = view.context();
    if (coordinates.size() == rank_of(view)) {
        const Term value = context.fresh("element", view.elem());
        items.push_back(binding(value, element(view, coordinates)));
        return value;
    }
    const Term width = shape_of(view)[coordinates.size()];
    Function step{{coordinates.emplace_back(context.fresh("i"))}, {}};
    step.body.results = {Each{copy_of(view, coordinates, step.body.items)}.term()};
    const Term map = SweepOp{step.term(context), width}.term();
    const Values result =
        binders_for(map, [&](size_t, Type type) { return context.fresh("copy", type); });
    items.push_back(binding(result, map));
    return result.front();
}

// The only item that uses the node's results, if the node is a plain map.
std::optional<size_t> only_user(const Graph::Node& node) {
    if (node.is_result || node.after.empty() || !is_plain_map(node.item)) return std::nullopt;
    const size_t user = node.after.front().to;
    return std::ranges::count(node.after, user, &Edge::to) == std::ssize(node.after)
               ? std::optional(user)
               : std::nullopt;
}

}  // namespace

std::optional<Body> pull_rows(const Fusion& fusion, const Body& body, const Graph& graph) {
    std::vector<std::vector<Term>> items(body.items.size());
    std::vector<bool> is_changed(body.items.size());
    for (size_t n = body.items.size(); n-- > 0;) {
        const Term map = body.items[n];
        items[n] = {map};
        const bool has_rows =
            std::ranges::any_of(binders_of(map), [](Term each) { return rank_of(each) > 1; });
        const std::optional<size_t> user = has_rows ? only_user(graph.nodes[n]) : std::nullopt;
        if (!user || is_changed[*user] || body.items[*user].is(Op::Define) ||
            graph.is_updated_between(n, *user))
            continue;
        const Term reader = body.items[*user];
        const Term row = only_row(fusion.compilation, map, reader);
        const auto fused =
            row ? RowPlacer(fusion.compilation, map, row, reader).around(reader) : std::nullopt;
        if (!fused) continue;
        fusion.remark(map, fmt::format("{} is fused into {}, which reads each row at most once",
                                       fusion.labels.of_item(map), fusion.labels.of_item(reader)));
        items[*user] = *fused;
        items[n] = {};
        is_changed[n] = is_changed[*user] = true;
    }
    if (std::ranges::count(is_changed, true) == 0) return std::nullopt;
    Body result{{}, body.results};
    for (const std::vector<Term>& each : items)
        result.items.insert(result.items.end(), each.begin(), each.end());
    return result;
}

std::optional<Body> pull_into_copies(const Fusion& fusion, const Body& body, const Graph& graph) {
    TermSet mapped;
    for (const Graph::Node& node : graph.nodes) {
        for (const Term binder : only_user(node) ? binders_of(node.item) : Terms())
            mapped.insert(variable_of(binder));
    }
    // A result that is only transposed or reshaped is computed in its place as it is.
    const auto spelled_out = [&](Term value, std::vector<Term>& items) {
        bool is_part = false;
        for (Term view = value; is_view(view.op()); view = source_of(view))
            is_part |= view.is(Op::Slice) || view.is(Op::At);
        return is_part && mapped.contains(array_under(value)) ? copy_of(value, {}, items) : value;
    };
    Body copying{{}, body.results};
    for (Term item : mapped.empty() ? Values() : body.items) {
        if (const auto emit = EmitOp::match(item)) {
            Values parts = values_of(emit->parts);
            for (Term& part : parts) part = spelled_out(part, copying.items);
            item = EmitOp{emit->output, parts}.term();
        } else if (binds_result_of(item, Op::Sweep)) {
            Sweep sweep = Sweep::of(item);
            const size_t had = sweep.items.size();
            for (auto& [sink, binders] : sweep.sinks) {
                if (sink.is(Op::Each))
                    sink = Each{spelled_out(Each::of(sink).value, sweep.items)}.term();
            }
            if (sweep.items.size() > had) item = sweep.item();
        }
        copying.items.push_back(item);
    }
    if (mapped.empty() || copying.items == body.items) return std::nullopt;
    return pull_producers({fusion.compilation, Labels(fusion.labels, copying)}, copying,
                          Graph(fusion.compilation, copying));
}

}  // namespace pleat
