#include "core/elaborate/statements.h"

#include <fmt/format.h>

#include <utility>

#include "core/elaborate/pattern_variables.h"
#include "core/elaborate/undefined.h"
#include "core/syntax/forms.h"
#include "core/syntax/print.h"

namespace pleat {
namespace {

std::string unquoted(std::string_view text) {
    std::string out;
    for (size_t i = 1; i + 1 < text.size(); i++) out += text[i] == '\\' ? text[++i] : text[i];
    return out;
}

size_t placeholders_in(std::string_view message) {
    size_t count = 0;
    for (size_t at = message.find("{}"); at != std::string_view::npos;
         at = message.find("{}", at + 2))
        count++;
    return count;
}

}  // namespace

std::string check_message(const Elaborator& names, NodeId text, size_t values) {
    std::string message = unquoted(names.tree().text(text));
    if (placeholders_in(message) != values)
        names.fail(text, "the message needs one {} for each value after it");
    return message;
}

Term StatementReader::statement(NodeId node) {
    const std::vector<NodeId> children = tree_.children(node);
    switch (const Form form = tree_.form(node)) {
    case Form::Block: return sequence(children);
    case Form::Let: return sequence({&node, 1});
    case Form::Require: return expressions_.placed(node, requirement(node));
    case Form::Check: return expressions_.placed(node, check_statement(children));
    case Form::For: return loop(children);
    case Form::If: {
        const auto branch = IfSyntax::of(children);
        const Term condition = expressions_.expression(branch.condition, Elem::Bool);
        const Term then = statement(branch.then);
        return if_then(condition, then, sequence(tree_.children(branch.otherwise)));
    }
    case Form::Realize:
    case Form::Allocate: return storage(form, children);
    case Form::Produce: return produce(children);
    case Form::Consume: {
        const Term array = expressions_.array_named(children.front());
        return consume(array, statement(children.back()));
    }
    case Form::Atomic: return atomic(statement(children.front()));
    case Form::Checked: return checked(statement(children.front()));
    case Form::Fork: {
        const Term first = statement(children.front());
        return fork_join(first, statement(children.back()));
    }
    case Form::Semaphore: return declared_semaphore(children);
    case Form::Acquire: {
        const auto [word, count, body] = leading<3>(children);
        const Term name = semaphore_named(word);
        const Term permits = index(count);
        return acquire(name, permits, statement(body));
    }
    case Form::Prefetch:
        return context_.make(Op::Prefetch, Elem::Statement,
                             {expressions_.expression(children.front())});
    case Form::Assign: return provide(children.front(), children.back());
    case Form::AddInto: return addition(children.front(), children.back());
    case Form::ConstFor:
    case Form::ConstIf: expressions_.fail(node, "const for and const if stand only among stages");
    case Form::Extern:
        if (!tree_.children(children.front()).empty())
            expressions_.fail(node, "a stage cannot be defined here");
        return extern_call(children.back());
    case Form::Call: return call(node, children);
    default:
        if (!expressions_.in_pattern())
            expressions_.fail(node, "expected a statement", "a stage is defined as in f[x] = ...");
        return form == Form::Run ? variable(children.front(), run_type)
                                 : variable(node, Elem::Statement);
    }
}

Term StatementReader::sequence(Children statements) {
    std::vector<Term> items;
    if (++depth_ > max_statement_depth && !statements.empty()) {
        expressions_.fail(
            statements.front(),
            fmt::format("lets and blocks are nested more than {} deep", max_statement_depth));
    }
    for (size_t i = 0; i < statements.size(); i++) {
        if (tree_.form(statements[i]) != Form::Let) {
            items.push_back(statement(statements[i]));
            continue;
        }
        const auto written = AssignSyntax::of(tree_, statements[i]);
        const Term value = expressions_.expression(written.value);
        const Term name = variable(written.target, value.type());
        expressions_.bind(name.name(), name);
        items.push_back(let(name, value, sequence(statements.subspan(i + 1))));
        expressions_.unbind(name.name());
        break;
    }
    depth_--;
    return block(context_, items);
}

Term StatementReader::variable(NodeId word, Type type) {
    return context_.variable(tree_.text(word), type);
}

Term StatementReader::scoped(Terms variables, NodeId body) {
    for (const Term each : variables) expressions_.bind(each.name(), each);
    const Term result = statement(body);
    for (const Term each : variables) expressions_.unbind(each.name());
    return result;
}

Range StatementReader::range(NodeId node) {
    if (tree_.form(node) != Form::Range) expressions_.fail(node, "expected a range, as in 0..n");
    const auto [begin, end] = RangeSyntax::of(tree_, node);
    return {index(begin), index(end)};
}

Type StatementReader::element_type(NodeId group) {
    std::vector<Elem> parts;
    for (const NodeId word : tree_.children(group)) {
        const Type type = expressions_.type_named_by(word);
        if (type.is_vector())
            expressions_.fail(word, "arrays and parameters hold scalars, not vectors");
        parts.push_back(type.elem);
    }
    if (parts.empty()) expressions_.fail(group, "expected a type");
    return parts.size() == 1 ? Type(parts.front()) : context_.tuple_type(parts);
}

Term StatementReader::requirement(NodeId node) {
    const Term condition = expressions_.expression(tree_.children(node).front(), Elem::Bool);
    return check(condition, "the requirement " + expression_text(condition) + " does not hold");
}

Term StatementReader::check_statement(Children children) {
    const auto written = CheckSyntax::of(children);
    const Term condition = expressions_.expression(written.condition);
    if (condition.elem() != Elem::Bool)
        expressions_.fail(written.condition, "type clash: a condition is a bool");
    std::vector<Term> values;
    for (const NodeId each : children.subspan(2)) values.push_back(index(each));
    return check(condition, check_message(expressions_, written.message, values.size()), values);
}

Term StatementReader::attributes(NodeId group, bool of_loop) {
    std::vector<Term> items;
    Term others;
    for (NodeId node : tree_.children(group)) {
        const bool has_dots = tree_.form(node) == Form::Run && expressions_.in_pattern();
        if (has_dots) node = tree_.children(node).front();
        const std::vector<NodeId> children = tree_.children(node);
        const auto* row =
            std::ranges::find(attribute_table, tree_.text(children.front()), &AttributeInfo::name);
        if (tree_.form(node) == Form::Call && !has_dots && row != attribute_table.end() &&
            row->of_loop == of_loop &&
            (row->arity + 1 == children.size() ||
             (expressions_.in_pattern() && children.size() == 1))) {
            items.push_back(attribute_named(node, *row));
        } else if (!expressions_.in_pattern() || children.size() > 1) {
            expressions_.fail(node, fmt::format("'{}' is not an attribute of {}", tree_.text(node),
                                                of_loop ? "a loop" : "storage"));
        } else if (std::exchange(others, variable(children.front(), Elem::None))) {
            expressions_.fail(node, "one name stands for all the attributes that are not written");
        }
    }
    if (others && items.empty()) return others;
    if (others) items.push_back(others);
    return list(context_, items);
}

Term StatementReader::attribute_named(NodeId node, const AttributeInfo& row) {
    const std::vector<NodeId> children = tree_.children(node);
    std::vector<Term> arguments;
    for (const NodeId each : Children(children).subspan(1)) {
        if (row.takes_name && tree_.form(each) != Form::Name)
            expressions_.fail(each, "expected a name");
        arguments.push_back(!row.takes_name             ? index(each)
                            : expressions_.in_pattern() ? variable(each, Elem::None)
                                                        : label(context_, tree_.text(each)));
    }
    // In a pattern, the name alone takes any arguments.
    while (arguments.size() < row.arity) {
        arguments.push_back(context_.variable(fmt::format("{}.{}", row.name, arguments.size()),
                                              row.takes_name ? Elem::None : Elem::Index));
    }
    return with_operands(attribute(context_, row.kind), arguments);
}

Term StatementReader::loop(Children children) {
    const auto written = ForSyntax::of(children);
    const Term name = variable(written.counter);
    return Loop{name, range(written.range), attributes(written.attributes, true),
                scoped({&name, 1}, written.body)}
        .term();
}

Term StatementReader::storage(Form form, Children children) {
    const auto written = StorageSyntax::of(children);
    const auto declaration = DeclarationSyntax::of(tree_, written.declaration);
    const std::vector<NodeId> shape = tree_.children(declaration.shape);
    if (shape.empty())
        expressions_.fail(written.declaration, "storage needs a shape, in square brackets");
    const std::vector<NodeId> dimensions = tree_.children(shape.front());
    if (dimensions.size() > max_rank)
        expressions_.fail(shape.front(),
                          fmt::format("an array has at most {} dimensions", max_rank));
    const Term extent = shape_of_storage(form, dimensions);
    // A name for the whole shape leaves the rank to the accesses.
    const Term outer = expressions_.lookup(tree_.text(declaration.name));
    const size_t rank = extent.is(Op::Var) && outer && outer.type().is_array() ? outer.type().rank
                                                                               : dimensions.size();
    const Term array = variable(declaration.name, element_type(declaration.elements).array(rank));
    declared.emplace_back(array, tree_.where(declaration.name));
    return context_.make(
        form == Form::Allocate ? Op::Allocate : Op::Realize, Elem::Statement,
        {array, extent, attributes(written.attributes, false), scoped({&array, 1}, written.body)});
}

// In a pattern, a lone name stands for the whole shape.
Term StatementReader::shape_of_storage(Form form, const std::vector<NodeId>& dimensions) {
    if (expressions_.in_pattern() && dimensions.size() == 1) {
        const NodeId only = dimensions.front();
        if (tree_.form(only) == Form::Name) return variable(only, Elem::None);
        if (tree_.form(only) == Form::Run)
            return variable(tree_.children(only).front(), Elem::None);
    }
    std::vector<Term> bounds;
    for (const NodeId each : dimensions) {
        if (form == Form::Allocate) {
            bounds.push_back(index(each));
        } else {
            const auto [begin, end] = range(each);
            bounds.insert(bounds.end(), {begin, end});
        }
    }
    return list(context_, bounds);
}

Term StatementReader::produce(Children children) {
    const auto [array, dimensions, body] = leading<3>(children);
    Produce produce;
    produce.array = expressions_.array_named(array);
    for (const NodeId dimension : tree_.children(dimensions)) {
        const auto [begin, end, bounds] = leading<3>(tree_.children(dimension));
        produce.variables.push_back({variable(begin), variable(end)});
        produce.region.push_back(range(bounds));
    }
    produce.body = scoped(list(context_, produce.variables).operands(), body);
    return produce.term();
}

Term StatementReader::declared_semaphore(Children children) {
    const auto [word, count, attribute_group, inside] = leading<4>(children);
    const Term name = variable(word, semaphore_type);
    const Term permits = index(count);
    if (!tree_.children(attribute_group).empty())
        expressions_.fail(attribute_group, "a semaphore has no attributes");
    declared.emplace_back(name, tree_.where(word));
    semaphores_.push_back(name);
    const Term body = statement(inside);
    semaphores_.pop_back();
    return semaphore(name, permits, body);
}

Term StatementReader::semaphore_named(NodeId name) {
    const Term found = variable(name, semaphore_type);
    const bool is_name = tree_.form(name) == Form::Name || tree_.form(name) == Form::Word;
    if (!is_name || (!expressions_.in_pattern() && std::ranges::count(semaphores_, found) == 0))
        expressions_.fail(name, fmt::format("'{}' is not a semaphore", tree_.text(name)));
    return found;
}

Read StatementReader::place(NodeId target) {
    const std::optional<Read> element = Read::match(expressions_.expression(target));
    if (!element) expressions_.fail(target, "only an element of an array can be assigned to");
    return *element;
}

Term StatementReader::provide(NodeId target, NodeId value) {
    const auto [array, coordinates] = place(target);
    return conditional_store(
        {{array, coordinates, expressions_.stored_value(value, array.type().element())}});
}

Term StatementReader::addition(NodeId target, NodeId amount) {
    const Read element = place(target);
    const Term added = expressions_.expression(amount, element.array.type().element());
    std::vector<Term> sums(context_.parts(added.type()).size());
    for (size_t i = 0; i < sums.size(); i++) {
        if (part(added, i).elem() == Elem::Bool)
            expressions_.fail(target, "type clash: '+=' is not defined on bool");
        sums[i] = part(element.term(), i) + part(added, i);
    }
    return Provide{element.array, element.coordinates, tuple(sums)}.term();
}

Term StatementReader::call(NodeId node, Children children) {
    const std::string_view name = tree_.text(children.front());
    const Children arguments = children.subspan(1);
    if (name == "substitute" && arguments.size() == 3 && expressions_.in_pattern()) {
        const auto [body, replaced, replacement] = leading<3>(arguments);
        const Term value = expressions_.expression(replacement);
        return context_.make(Op::Substitute, Elem::Statement,
                             {variable(replaced, value.type()), value, statement(body)});
    }
    if (name == "release") {
        if (arguments.size() != 2) expressions_.fail(node, "write release(semaphore, permits)");
        const Term released = semaphore_named(arguments.front());
        return release(released, index(arguments.back()));
    }
    if (name != "store" || arguments.size() != 4) {
        expressions_.fail(node, "expected a statement",
                          "a store is written store(array, position, value, predicate)");
    }
    const auto [word, where, stored, predicate] = leading<4>(arguments);
    const Term array = expressions_.array_named(word);
    const Term position = position_in_store(node, where);
    const Term value = expressions_.expression(stored, position.type().with(array.elem()));
    return store(array, position, value,
                 expressions_.expression(predicate, position.type().with(Elem::Bool)));
}

// In a pattern, a store is of a vector only if it has a ramp or a broadcast.
Term StatementReader::position_in_store(NodeId store, NodeId node) {
    std::optional<Type> type;
    if (expressions_.in_pattern()) {
        bool is_vector = false;
        int lanes = pattern_lanes;
        for (uint32_t at = tree_[store].first; at < static_cast<uint32_t>(store); at++) {
            const auto call = static_cast<NodeId>(at);
            if (tree_.form(call) != Form::Call) continue;
            const std::vector<NodeId> parts = tree_.children(call);
            if (tree_.text(parts.front()) != "ramp" && tree_.text(parts.front()) != "broadcast")
                continue;
            is_vector = true;
            const std::optional<Scalar> count = literal_value(tree_.text(parts.back()), Elem::U16);
            if (count && count->bits >= 2 && count->bits <= max_lanes)
                lanes = static_cast<int>(count->bits);
        }
        type = Type(Elem::Index, is_vector ? lanes : 1);
    }
    const Term position = expressions_.expression(node, type);
    if (position.elem() != Elem::Index)
        expressions_.fail(node, "type clash: a position is an index");
    return position;
}

Term StatementReader::extern_argument(NodeId node) {
    const std::vector<NodeId> children = tree_.children(node);
    if (tree_.form(node) == Form::Call && tree_.text(children.front()) == "window" &&
        children.size() > 2) {
        const Children arguments = Children(children).subspan(1);
        std::vector<Term> operands{expressions_.array_named(arguments.front())};
        for (const NodeId each : arguments.subspan(1)) operands.push_back(index(each));
        return context_.make(Op::FlatWindow, Elem::None, operands);
    }
    if (tree_.form(node) != Form::Index) return expressions_.expression(node);
    const Term array = expressions_.array_named(children.front());
    Region region;
    for (const NodeId each : Children(children).subspan(1)) region.push_back(range(each));
    if (std::cmp_not_equal(region.size(), array.type().rank)) {
        expressions_.fail(node, fmt::format("'{}' has {} dimensions, not {}", array.name(),
                                            array.type().rank, region.size()));
    }
    return window(array, region);
}

Term StatementReader::extern_call(NodeId call) {
    const std::vector<NodeId> children = tree_.children(call);
    std::vector<Term> arguments;
    for (const NodeId each : Children(children).subspan(1))
        arguments.push_back(extern_argument(each));
    return context_.make(Op::Extern, Elem::Statement, arguments,
                         static_cast<int64_t>(context_.intern(tree_.text(children.front()))));
}

}  // namespace pleat
