#include "core/ir/statement.h"

#include <algorithm>

#include "core/term/traverse.h"

namespace pleat {
namespace {

Term statement(Op op, std::initializer_list<Term> operands) {
    return operands.begin()->context().make(op, Elem::Statement, operands);
}

std::vector<Term> items_of(Term list) {
    return {list.operands().begin(), list.operands().end()};
}

}  // namespace

Term list(Context& context, Terms items) {
    return context.make(Op::List, Elem::None, items);
}

Term list(Context& context, const Region& region) {
    std::vector<Term> bounds;
    for (const Range& range : region) bounds.insert(bounds.end(), {range.begin, range.end});
    return list(context, bounds);
}

Region region_of(Terms bounds) {
    Region region;
    for (size_t i = 0; i + 1 < bounds.size(); i += 2) region.push_back({bounds[i], bounds[i + 1]});
    return region;
}

Term attribute(Context& context, Attribute kind, std::initializer_list<Term> arguments) {
    return context.make(Op::Attribute, Elem::None, arguments, static_cast<int64_t>(kind));
}

Term find_attribute(Term attributes, Attribute kind) {
    for (const Term each : attributes.operands()) {
        if (kind_of(each) == kind) return each;
    }
    return {};
}

Term appended(Term list, Term item) {
    std::vector<Term> items = items_of(list);
    items.push_back(item);
    return with_operands(list, items);
}

Term without_attribute(Term attributes, Attribute kind) {
    std::vector<Term> items = items_of(attributes);
    std::erase_if(items, [&](Term each) { return kind_of(each) == kind; });
    return with_operands(attributes, items);
}

Term label(Context& context, std::string_view name) {
    return context.make(Op::Label, Elem::None, {}, static_cast<int64_t>(context.intern(name)));
}

Term block(Context& context, Terms statements) {
    return Canonicaliser(context).build({Op::Block, Elem::Statement}, statements);
}

Term with_children(Term statement, Terms operands) {
    return statement.is(Op::Block) ? block(statement.context(), operands)
                                   : with_operands(statement, operands);
}

Term let(Term variable, Term value, Term body) {
    return statement(Op::Let, {variable, value, body});
}

Term if_then(Term condition, Term then, Term otherwise) {
    return statement(Op::If, {condition, then, otherwise ? otherwise : nothing(then.context())});
}

Term consume(Term array, Term body) {
    return statement(Op::Consume, {array, body});
}
Term atomic(Term body) {
    return statement(Op::Atomic, {body});
}

Term checked(Term body) {
    return statement(Op::Checked, {body});
}

Term fork_join(Term first, Term second) {
    return statement(Op::Fork, {first, second});
}
Term semaphore(Term variable, Term permits, Term body) {
    return statement(Op::Semaphore, {variable, permits, list(body.context(), Terms()), body});
}
Term acquire(Term semaphore, Term permits, Term body) {
    return statement(Op::Acquire, {semaphore, permits, body});
}
Term release(Term semaphore, Term permits) {
    return statement(Op::Release, {semaphore, permits});
}

Term check(Term condition, const std::string& message, std::vector<Term> values) {
    Context& context = condition.context();
    values.insert(values.begin(), condition);
    return context.make(Op::Check, Elem::Statement, values,
                        static_cast<int64_t>(context.intern(message)));
}

Term read(Term array, Terms coordinates) {
    std::vector<Term> operands{array};
    operands.insert(operands.end(), coordinates.begin(), coordinates.end());
    return array.context().make(Op::Read, array.type().element(), operands);
}

Term load(Term array, Term position, Term predicate) {
    return array.context().make(Op::Load, position.type().with(array.elem()),
                                {array, position, predicate});
}

Term store(Term array, Term position, Term value, Term predicate) {
    return statement(Op::Store, {array, position, value, predicate});
}

Term window(Term array, const Region& region) {
    std::vector<Term> operands = items_of(list(array.context(), region));
    operands.insert(operands.begin(), array);
    return array.context().make(Op::Window, Elem::None, operands);
}

Term Loop::term() const {
    return statement(Op::For, {variable, range.begin, range.end, attributes, body});
}

Term serial_loop(Term variable, Range range, Term body) {
    return Loop{variable, range, list(body.context(), Terms()), body}.term();
}

Term serial_loops(Terms variables, const Region& region, Term body) {
    for (size_t d = region.size(); d-- > 0;) body = serial_loop(variables[d], region[d], body);
    return body;
}

Define Define::of(Term define) {
    return {items_of(define[0]), define[1], define[2]};
}

Term Define::term() const {
    return statement(Op::Define, {list(array.context(), coordinates), array, value});
}

Provide Define::provide() const {
    Term inner = value;
    while (inner.is(Op::For)) inner = inner.last();
    return is_update() ? Provide::of(inner) : Provide{array, coordinates, value};
}

size_t Provide::dimension_of(Term coordinate) const {
    return std::ranges::find(coordinates, coordinate) - coordinates.begin();
}

Provide Provide::of(Term provide) {
    return {provide[0], items_of(provide[1]), provide[2]};
}

Term Provide::term() const {
    return statement(Op::Provide, {array, list(array.context(), coordinates), value});
}

Realize Realize::of(Term realize) {
    return {realize[0], region_of(realize[1].operands()), realize[2], realize[3]};
}

Term Realize::term() const {
    return statement(Op::Realize, {array, list(array.context(), region), attributes, body});
}

Produce Produce::of(Term produce) {
    return {region_of(produce[0].operands()), produce[1], region_of(produce[2].operands()),
            produce[3]};
}

Term Produce::term() const {
    Context& context = array.context();
    return statement(Op::Produce, {list(context, variables), array, list(context, region), body});
}

Term Produce::as_lets() const {
    Term result = body;
    for (size_t d = region.size(); d-- > 0;)
        result =
            let(variables[d].begin, region[d].begin, let(variables[d].end, region[d].end, result));
    return result;
}

Allocate Allocate::of(Term allocate) {
    return {allocate[0], items_of(allocate[1]), allocate[2], allocate[3]};
}

Term Allocate::term() const {
    return statement(Op::Allocate, {array, list(array.context(), extents), attributes, body});
}

std::set<std::string_view> aliased_arrays(Term statement) {
    const std::vector<Term> allocations = find_all(statement, Op::Allocate);
    std::set<std::string_view> names;
    for (const Term storage : allocations) {
        for (const Term each : storage[2].operands()) {
            if (kind_of(each) == Attribute::Alias)
                names.insert({storage[0].name(), each[0].name()});
        }
    }
    for (const Term storage : allocations) {
        const Term owner = find_attribute(storage[2], Attribute::PartOf);
        if (owner && names.contains(owner[0].name())) names.insert(storage[0].name());
    }
    return names;
}

}  // namespace pleat
