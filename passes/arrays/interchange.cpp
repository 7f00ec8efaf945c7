// A scan of rows whose operator maps over them is a scan of each column. In that form the maps
// that make or take the rows are in the scan's own loop, and no row is stored.
#include <fmt/format.h>

#include <algorithm>

#include "passes/arrays/fusion.h"

namespace pleat {
namespace {

bool mentions_any(const TermSet& mentioned, const TermSet& arrays) {
    return std::ranges::any_of(arrays, [&](Term each) { return mentioned.contains(each); });
}

// Whether the item is a map over the columns, which reads the rows only at its own column.
bool is_columnwise(Term item, Term columns, const TermSet& rows) {
    return is_plain_map(item) && SweepOp::of(value_of(item)).width == columns &&
           !mentions_any(mentioned_in(value_of(item), first_parameter(value_of(item))).elsewhere,
                         rows);
}

bool is_row(Term value, Term columns, const TermSet& rows) {
    return rank_of(value) > 0 && length_of(value) == columns &&
           (value.is(Op::Whole) || !rows.contains(array_under(value)));
}

bool is_columnwise(const Running& scan, Term columns, const TermSet& rows) {
    const auto [parameters, body] = Function::of(scan.function);
    TermSet own;
    for (const Term each : parameters) own.insert(variable_of(each));
    return body.items.size() == 1 && is_columnwise(body.items.front(), columns, own) &&
           std::ranges::all_of(parameters, [&](Term each) { return is_row(each, columns, {}); }) &&
           std::ranges::all_of(body.results, [](Term each) { return each.is(Op::Whole); }) &&
           std::ranges::all_of(scan.values, [&](Term each) { return is_row(each, columns, rows); });
}

// How many columns there are, if all that the sweep does to its rows goes column by column, and
// there is a map to gain. Null otherwise.
Term columns_of(const Sweep& sweep) {
    const auto scan = std::ranges::find_if(
        sweep.items, [](Term each) { return binds_result_of(each, Op::Running); });
    if (scan == sweep.items.end() || rank_of(binders_of(*scan).front()) == 0 ||
        std::ranges::none_of(sweep.items, is_plain_map))
        return {};
    const Term columns = length_of(binders_of(*scan).front());
    TermSet rows;
    for (const Term item : sweep.items) {
        const std::optional<Running> running = bound_to<Running>(item);
        const bool is_scalar = item.is(Op::Check) || binds_result_of(item, Op::Read);
        if (is_scalar ? rows.contains(array_read_by(item))
                      : !(running ? is_columnwise(*running, columns, rows)
                                  : is_columnwise(item, columns, rows)))
            return {};
        for (const Term binder : is_scalar ? Terms() : binders_of(item))
            rows.insert(variable_of(binder));
    }
    const bool are_rows = std::ranges::all_of(sweep.sinks, [&](const Sweep::Sink& sink) {
        return sink.term.is(Op::Each) && is_row(Each::of(sink.term).value, columns, rows);
    });
    return are_rows ? columns : Term();
}

Values at_column(Terms rows, Term column) {
    Values all = values_of(rows);
    for (Term& each : all) each = row(each, column);
    return all;
}

void add_column_scan(Term item, Term column, std::vector<Term>& items) {
    const Running scan = Running::of(value_of(item));
    const auto [parameters, body] = Function::of(scan.function);
    Function combine{{}, {{}, at_column(body.results, column)}};
    for (const Term each : parameters)
        combine.body.items.push_back(
            every_row(each, combine.parameters.emplace_back(new_row(each))));
    add_iteration(Sweep::of(body.items.front()), column, combine.body.items);
    Values prefixes;
    for (const Term each : binders_of(item)) prefixes.push_back(new_row(each));
    items.push_back(
        binding(prefixes, Running{combine.term(item.context()), at_column(scan.neutral, column),
                                  at_column(scan.values, column)}
                              .term()));
    for (size_t i = 0; i < prefixes.size(); i++)
        items.push_back(every_row(binders_of(item)[i], prefixes[i]));
}

void add_interchanged(Pipeline& pipeline, const Sweep& sweep, Term columns,
                      std::vector<Term>& items) {
    Context& context = columns.context();
    const Term column = context.fresh("j");
    Sweep inner{sweep.index, sweep.width, {}, {}};
    for (const Term item : sweep.items) {
        if (binds_result_of(item, Op::Running)) {
            add_column_scan(item, column, inner.items);
        } else if (binds_result_of(item, Op::Sweep)) {
            add_iteration(Sweep::of(item), column, inner.items);
        } else {
            inner.items.push_back(item);
        }
    }
    Sweep outer{column, columns, {}, {}};
    std::vector<Term> results;
    for (const auto& [sink, binders] : sweep.sinks) {
        const Term name = variable_of(binders.front());
        const Term transposed = whole(context.fresh(name.name(), name.type()),
                                      shape_of(Transpose{binders.front()}.term()));
        pipeline.declared_at[variable_of(transposed)] = pipeline.location_of(name);
        const Term scanned = new_row(transposed);
        inner.sinks.push_back({Each{row(Each::of(sink).value, column)}.term(), {scanned}});
        outer.sinks.push_back({Each{scanned}.term(), {transposed}});
        results.push_back(binding(binders, Transpose{transposed}.term()));
    }
    outer.items = {inner.item()};
    items.push_back(outer.item());
    items.insert(items.end(), results.begin(), results.end());
}

}  // namespace

std::optional<Body> interchange_scans(const Fusion& fusion, const Body& body, const Graph&) {
    Body result{{}, body.results};
    for (const Term item : body.items) {
        const Term columns =
            binds_result_of(item, Op::Sweep) ? columns_of(Sweep::of(item)) : Term();
        if (!columns) {
            result.items.push_back(item);
            continue;
        }
        add_interchanged(fusion.compilation.pipeline, Sweep::of(item), columns, result.items);
        fusion.remark(item,
                      fusion.labels.of_item(item) +
                          " is scanned a column at a time, which fuses the maps over its rows");
    }
    return result.items.size() == body.items.size() ? std::nullopt : std::optional(result);
}

}  // namespace pleat
