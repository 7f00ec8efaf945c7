#include "core/ir/arrays.h"

#include <algorithm>

#include "core/term/canonical.h"

namespace pleat {
namespace {

using Layouts = std::vector<Layout>;

Layouts layouts_of_each(Terms values) {
    Layouts all;
    for (const Term value : values) std::ranges::move(layouts_of(value), std::back_inserter(all));
    return all;
}

Layouts stacked(Term size, Layouts rows) {
    for (Layout& each : rows) each.shape.insert(each.shape.begin(), size);
    return rows;
}

Layouts filtered(Layouts arrays) {
    for (Layout& each : arrays) each.shape.front() = {};
    arrays.push_back({Elem::Index, {}});
    return arrays;
}

Layout view_layout(Term view) {
    if (view.is(Op::Whole) || view.is(Op::Reshape))
        return {view.elem(), values_of(Reshape::of(view).sizes)};
    if (const auto iota = Iota::match(view)) return {Elem::Index, {iota->size}};
    if (const auto copies = Replicate::match(view))
        return stacked(copies->size, layouts_of(copies->value)).front();
    Shape shape = shape_of(source_of(view));
    if (view.is(Op::Transpose)) std::swap(shape[0], shape[1]);
    if (const auto part = Slice::match(view))
        shape[part->dimension.payload()] = collected_size(part->range.extent());
    if (const auto at = At::match(view)) shape.erase(shape.begin() + at->dimension.payload());
    return {view.elem(), shape};
}

// Unlike the layout, it does not take a walk down the views below.
Type view_type(Op op, Terms operands) {
    const Term source = op == Op::Replicate ? operands.back() : operands.front();
    size_t rank = op == Op::Reshape ? operands.size() - 1 : rank_of(source);
    if (op == Op::Iota || op == Op::Replicate) rank++;
    if (op == Op::At) rank--;
    return rank == 0 ? Type(source.elem()) : Type(source.elem()).array(rank);
}

Layouts reduction_layouts(const Reduction& fold) {
    Layouts totals = layouts_of_each(fold.neutral);
    const Term count = fold.op == Op::Scan ? length_of(fold.values.front()) : fold.bins;
    return count ? stacked(count, std::move(totals)) : totals;
}

Layouts sink_layouts(Term sink, Term width) {
    switch (sink.op()) {
    case Op::Each: return stacked(width, layouts_of(Each::of(sink).value));
    case Op::Kept: return filtered(stacked(width, layouts_of_each(Kept::of(sink).values)));
    case Op::Scattered: return layouts_of(array_of(sink));
    default: return reduction_layouts(Reduction::of(sink));
    }
}

Layouts branch_layouts(const Branch& branch) {
    Layouts layouts = layouts_of(branch.then);
    const Layouts others = layouts_of(branch.otherwise);
    for (size_t i = 0; i < layouts.size(); i++) {
        Shape& shape = layouts[i].shape;
        for (size_t d = 0; d < shape.size(); d++) {
            if (shape[d] != others[i].shape[d])
                shape[d] = select(branch.condition, shape[d], others[i].shape[d]);
        }
    }
    return layouts;
}

TermMap<Term> paired(Terms parameters, Terms arguments) {
    TermMap<Term> pairs;
    for (size_t i = 0; i < parameters.size(); i++) pairs[parameters[i]] = arguments[i];
    return pairs;
}

Layouts call_layouts(const Apply& call) {
    Layouts layouts = layouts_of(call.function);
    const TermMap<Term> arguments = paired(names_made_by(call.function), call.arguments);
    for (Layout& each : layouts) {
        for (Term& size : each.shape) size = substitute(size, arguments);
    }
    return layouts;
}

Values sinks_of(Term sweep) {
    return Body::of(body_of(function_of(sweep))).results;
}

Type type_of(const Layouts& layouts) {
    return layouts.size() == 1 ? layouts.front().type() : Type(Elem::None);
}

size_t result_count(Term sink) {
    if (sink.is(Op::Kept)) return sink.arity();
    return sink.is(Op::Total) || sink.is(Op::Binned) ? Reduction::of(sink).neutral.size() : 1;
}

}  // namespace

std::vector<Layout> layouts_of(Term value) {
    if (is_view(value.op())) return {view_layout(value)};
    switch (value.op()) {
    case Op::List: return layouts_of_each(value.operands());
    case Op::Lambda:
    case Op::Body: return layouts_of(value.last());
    case Op::Higher: return layouts_of(function_of(value));
    case Op::Scatter:
    case Op::With: return layouts_of(array_of(value));
    case Op::Reduce:
    case Op::Running:
    case Op::Scan:
    case Op::Hist: return reduction_layouts(Reduction::of(value));
    case Op::Repeat: return layouts_of_each(Repeat::of(value).initial);
    case Op::Map:
        return stacked(length_of(Map::of(value).arrays.front()), layouts_of(function_of(value)));
    case Op::Filter: return filtered(layouts_of_each(Filter::of(value).arrays));
    case Op::Accumulate: return layouts_of_each(std::array{array_of(value), function_of(value)});
    case Op::Branch: return branch_layouts(Branch::of(value));
    case Op::Apply: return call_layouts(Apply::of(value));
    case Op::Sweep: {
        Layouts all;
        for (const Term sink : sinks_of(value))
            std::ranges::move(sink_layouts(sink, SweepOp::of(value).width),
                              std::back_inserter(all));
        return all;
    }
    default: {
        // The sizes of an array variable of a rule have no names.
        Context& context = value.context();
        Shape shape;
        for (int d = 0; d < value.type().rank; d++)
            shape.push_back(context.make(Op::Length, Elem::Index, {value, context.index(d)}));
        return {{value.elem(), shape}};
    }
    }
}

Term collected_size(Term size) {
    return size.arity() == 0 ? size : canonicalised(size);
}

bool is_count(Term operation, size_t result) {
    if (operation.is(Op::Filter)) return result + 1 == operation.arity();
    size_t end = 0;
    for (const Term sink : operation.is(Op::Sweep) ? sinks_of(operation) : Values()) {
        end += result_count(sink);
        if (result < end) return sink.is(Op::Kept) && result + 1 == end;
    }
    return false;
}

Shape shape_of(Term value) {
    if (value.is(Op::Whole)) return values_of(Whole::of(value).sizes);
    return value.type().is_array() ? layout_of(value).shape : Shape();
}

Term whole(Term variable, Terms shape) {
    if (shape.empty()) return variable;
    Values operands{variable};
    operands.insert(operands.end(), shape.begin(), shape.end());
    return variable.context().make(Op::Whole, variable.type(), operands);
}

Values binders_for(Term value, const std::function<Term(size_t, Type)>& variable) {
    Layouts layouts = layouts_of(value);
    Values binders(layouts.size());
    for (size_t i = 0; i < layouts.size(); i++) binders[i] = variable(i, layouts[i].type());
    Term count;
    for (size_t i = layouts.size(); i-- > 0;) {
        Shape& shape = layouts[i].shape;
        if (shape.empty()) count = binders[i];
        if (!shape.empty() && !shape.front()) shape.front() = count;
        binders[i] = whole(binders[i], shape);
    }
    return binders;
}

std::string_view result_name(Term value) {
    if (info(value.op()).has(trait::Soac) && !value.is(Op::Sweep)) return info(value.op()).spelling;
    return value.type().is_array() ? "array" : "value";
}

Term array_op(Op op, Terms operands, int64_t payload) {
    Context& context = operands.front().context();
    if (op == Op::Length) return shape_of(operands.front())[operands.back().payload()];
    if (info(op).typing != Typing::Layout) return make(op, operands);
    if (op == Op::Whole) return whole(operands.front(), operands.subspan(1));
    if (is_view(op)) return context.make(op, view_type(op, operands), operands);
    const Term draft = context.make(op, Elem::None, operands, payload);
    return context.make(op, type_of(layouts_of(draft)), operands, payload);
}

PLEAT_DEFINE_VIEWS(PLEAT_ARRAY_NODES, array_op)

Term row(Term array, Term index) {
    return At{array, array.context().index(0), index}.term();
}

Term slice(Term array, Range range, size_t dimension) {
    return Slice{array, array.context().index(static_cast<int64_t>(dimension)), range}.term();
}

Term filled(const Shape& shape, Term value) {
    for (size_t d = shape.size(); d-- > 0;) value = Replicate{shape[d], value}.term();
    return value;
}

Term with_each_operand(Term node, const std::function<Term(Term, Sort)>& change) {
    Values operands;
    Unpacker unpacker(node, node.op());
    for (const OperandInfo& field : info(node.op()).named) {
        for (const Term operand : unpacker.take(field.packing)) {
            if (field.packing != Packing::List) {
                operands.push_back(field.sort == Sort::Dimension ? operand
                                                                 : change(operand, field.sort));
                continue;
            }
            Values items = values_of(operand.operands());
            for (Term& item : items) item = change(item, field.sort);
            operands.push_back(with_operands(operand, items));
        }
    }
    return with_operands(node, operands);
}

Term applied(Term function, Terms arguments) {
    const std::optional<Lambda> lambda = Lambda::match(function);
    if (!lambda || lambda->body.reads_memory()) return Apply{function, arguments}.term();
    return substitute(lambda->body, paired(lambda->parameters, arguments));
}

Term first_parameter(Term operation) {
    const Terms parameters =
        operation.arity() > 0 ? names_made_by(function_of(operation)) : Terms();
    return parameters.empty() ? Term() : variable_of(parameters.front());
}

std::optional<Range> counted_range(Term operation) {
    if (const auto sweep = SweepOp::match(operation))
        return Range{operation.context().index(0), sweep->width};
    return operation.is(Op::Repeat) ? std::optional(Repeat::of(operation).range) : std::nullopt;
}

Reduction Reduction::of(Term operation) {
    const auto [function, neutral, values] = Total::of(operation);
    const bool has_table = operation.is(Op::Hist) || operation.is(Op::Binned);
    const Binned table = has_table ? Binned::of(operation) : Binned();
    return {operation.op(), function, neutral, values, table.bins, table.index};
}

Term Reduction::term() const {
    return bins ? array_op(op, {function, neutral.list, values.list, bins, index})
                : array_op(op, {function, neutral.list, values.list});
}

Term array_under(Term view) {
    while (is_view(view.op()) && !view.is(Op::Whole)) view = source_of(view);
    const Term variable = variable_of(view);
    return variable.is(Op::Var) && variable.type().is_array() ? variable : Term();
}

Term bounds_check(Term index, Term size, std::string_view place) {
    return check(is_below(index, size),
                 "the index {} " + std::string(place) + " is out of bounds: the size is {}",
                 {index, size});
}

Body Body::of(Term body) {
    if (!body.is(Op::Body)) return {{}, {body}};
    return {values_of(body.operands().first(body.arity() - 1)), values_of(body.last().operands())};
}

Term Body::term(Context& context) const {
    if (items.empty() && results.size() == 1) return results.front();
    std::vector<Term> operands = items;
    operands.push_back(list(context, results));
    return context.make(Op::Body, results.size() == 1 ? results.front().type() : Elem::None,
                        operands);
}

Function Function::of(Term lambda) {
    return {values_of(names_made_by(lambda)), Body::of(body_of(lambda))};
}

Term Function::term(Context& context) const {
    const Term inside = body.term(context);
    return context.make(Op::Lambda, inside.type(), {list(context, parameters), inside});
}

Term binding(Terms binders, Term value) {
    Context& context = value.context();
    return context.make(Op::Bind, Elem::Statement, {list(context, binders), value});
}

Sweep Sweep::of(Term item) {
    const auto [lambda, width] = SweepOp::of(value_of(item));
    Function function = Function::of(lambda);
    Sweep sweep{function.parameters.front(), width, std::move(function.body.items), {}};
    Terms binders = binders_of(item);
    for (const Term sink : function.body.results) {
        const size_t count = result_count(sink);
        sweep.sinks.push_back({sink, values_of(binders.first(count))});
        binders = binders.subspan(count);
    }
    return sweep;
}

Term Sweep::item() const {
    Context& context = index.context();
    Function function{{index}, {items, {}}};
    Values binders;
    for (const Sink& sink : sinks) {
        function.body.results.push_back(sink.term);
        binders.insert(binders.end(), sink.binders.begin(), sink.binders.end());
    }
    const Type type = binders.size() == 1 ? binders.front().type() : Elem::None;
    return binding(binders, context.make(Op::Sweep, type, {function.term(context), width}));
}

Values updated_by(Term value) {
    switch (value.op()) {
    case Op::With:
    case Op::Scattered:
    case Op::Accumulate: return {array_of(value)};
    case Op::Repeat: return Repeat::of(value).initial;
    default: return {};
    }
}

Values open_accumulators(Term term) {
    Values open;
    for (const Term each : post_order(term, [](Term part) { return part.contains(Op::AddInto); })) {
        const bool writes = each.is(Op::AddInto) || each.is(Op::PutInto);
        if (writes && std::ranges::count(open, array_of(each)) == 0) open.push_back(array_of(each));
        if (each.is(Op::Accumulate))
            std::erase_if(open,
                          [&](Term array) { return variable_of(array) == first_parameter(each); });
    }
    return open;
}

Term with_scalars_changed(Term term, const std::function<Term(Term)>& change) {
    if (term.is(Op::Whole)) return term;
    if (!is_array_op(term.op()) && !term.is(Op::List) && !term.is(Op::Check)) return change(term);
    if (term.is(Op::Lambda) || term.is(Op::Bind))
        return with_body(term, with_scalars_changed(body_of(term), change));
    return with_each_operand(term, [&](Term operand, Sort sort) {
        return sort == Sort::Variable ? operand : with_scalars_changed(operand, change);
    });
}

size_t count_soacs(Term body) {
    TermMap<size_t> counts;
    for (const Term each : post_order(body, [](Term part) { return part.contains(Op::Sweep); })) {
        size_t count = info(each.op()).has(trait::Soac) ? 1 : 0;
        for (const Term operand : each.operands()) count += counts[operand];
        counts[each] = count;
    }
    return counts[body];
}

}  // namespace pleat
