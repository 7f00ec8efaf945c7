#include "core/ir/statement.h"

#include <algorithm>

#include "core/term/traverse.h"

namespace pleat {
namespace {

std::vector<Term> items_of(Term list) {
    return {list.operands().begin(), list.operands().end()};
}

}  // namespace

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

Term with_array(Term node, Term array) {
    const Terms operands = node.operands();
    return with_operand(node, std::ranges::find(operands, array_of(node)) - operands.begin(),
                        array);
}

Term block(Context& context, Terms statements) {
    return Canonicaliser(context).build({Op::Block, Elem::Statement}, statements);
}

Term with_children(Term statement, Terms operands) {
    return statement.is(Op::Block) ? block(statement.context(), operands)
                                   : with_operands(statement, operands);
}

Term let(Term variable, Term value, Term body) {
    return make(Op::Let, {variable, value, body});
}

Term if_then(Term condition, Term then, Term otherwise) {
    return make(Op::If, {condition, then, otherwise ? otherwise : nothing(then.context())});
}

Term consume(Term array, Term body) {
    return make(Op::Consume, {array, body});
}
Term atomic(Term body) {
    return make(Op::Atomic, {body});
}

Term checked(Term body) {
    return make(Op::Checked, {body});
}

Term fork_join(Term first, Term second) {
    return make(Op::Fork, {first, second});
}
Term semaphore(Term variable, Term permits, Term body) {
    return make(Op::Semaphore, {variable, permits, list(body.context(), Terms()), body});
}
Term acquire(Term semaphore, Term permits, Term body) {
    return make(Op::Acquire, {semaphore, permits, body});
}
Term release(Term semaphore, Term permits) {
    return make(Op::Release, {semaphore, permits});
}

Term check(Term condition, const std::string& message, const std::vector<Term>& values) {
    return Check{condition, values, condition.context().intern(message)}.term();
}

Term read(Term array, Terms coordinates) {
    return Read{array, coordinates}.term();
}

Term load(Term array, Term position, Term predicate) {
    return make(Op::Load, {array, position, predicate});
}

Term store(Term array, Term position, Term value, Term predicate) {
    return make(Op::Store, {array, position, value, predicate});
}

Term window(Term array, const Region& region) {
    return Window{array, region}.term();
}

Term serial_loop(Term variable, Range range, Term body) {
    return Loop{variable, range, list(body.context(), Terms()), body}.term();
}

Term serial_loops(Terms variables, const Region& region, Term body) {
    for (size_t d = region.size(); d-- > 0;) body = serial_loop(variables[d], region[d], body);
    return body;
}

Provide Define::provide() const {
    Term inner = value;
    while (is_update() && !inner.is(Op::Provide))
        inner = inner.is(Op::If) ? If::of(inner).then : body_of(inner);
    return is_update() ? Provide::of(inner) : Provide{array, coordinates, value};
}

size_t Provide::dimension_of(Term coordinate) const {
    return std::ranges::find(coordinates, coordinate) - coordinates.begin();
}

std::vector<std::pair<Term, Term>> Produce::bindings() const {
    std::vector<std::pair<Term, Term>> all;
    for (size_t d = 0; d < region.size(); d++)
        all.insert(all.end(),
                   {{variables[d].begin, region[d].begin}, {variables[d].end, region[d].end}});
    return all;
}

Term Produce::as_lets() const {
    Term result = body;
    for (size_t d = region.size(); d-- > 0;)
        result =
            let(variables[d].begin, region[d].begin, let(variables[d].end, region[d].end, result));
    return result;
}

std::set<std::string_view> aliased_arrays(Term statement) {
    std::vector<Term> allocations = find_all(statement, Op::Allocate);
    for (const Term each : find_all(statement, Op::Realize)) allocations.push_back(each);
    std::set<std::string_view> names;
    for (const Term storage : allocations) {
        for (const Term each : attributes_of(storage).operands()) {
            if (kind_of(each) == Attribute::Alias)
                names.insert({array_of(storage).name(), each.operand().name()});
        }
    }
    for (const Term storage : allocations) {
        const Term owner = find_attribute(attributes_of(storage), Attribute::PartOf);
        if (owner && names.contains(owner.operand().name())) names.insert(array_of(storage).name());
    }
    return names;
}

}  // namespace pleat
