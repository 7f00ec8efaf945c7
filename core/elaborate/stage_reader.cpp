#include "core/elaborate/stage_reader.h"

#include <fmt/format.h>

#include "core/elaborate/edges.h"
#include "core/elaborate/statements.h"
#include "core/elaborate/undefined.h"
#include "core/elaborate/updates.h"
#include "core/syntax/forms.h"

namespace pleat {
namespace {

constexpr int deepest_call = 64;

// An error inside a function also says which call it was in.
[[noreturn]] void rethrow_in_call(const Error& error, const Location& call) {
    std::vector<Diagnostic> diagnostics = error.diagnostics();
    if (diagnostics.front().hint.empty())
        diagnostics.front().hint = fmt::format("this is in the call at {}", to_string(call));
    throw Error(std::move(diagnostics));
}

}  // namespace

bool StageReader::is_for_stages(NodeId item) const {
    if (expressions_.is_for_stages(item)) return true;
    const std::vector<NodeId> parts = tree_.children(item);
    return !parts.empty() && tree_.form(parts.back()) == Form::Call &&
           program_.makes_stages(parts.back());
}

void StageReader::read(NodeId item) {
    const std::vector<NodeId> parts = tree_.children(item);
    if (tree_.form(item) != Form::ConstFor && tree_.form(item) != Form::ConstIf)
        lets_.require_unchanged(item);
    switch (tree_.form(item)) {
    case Form::Let:
    case Form::Unpack: return read_named(item);
    case Form::Require:
    case Form::Check: {
        expressions_.screen(item);
        const Term requirement = StatementReader(names_).statement(item);
        if (requirement.reads_memory())
            names_.fail(
                item, "a requirement is about sizes and scalar inputs, not the contents of arrays");
        return program_.add(item, requirement);
    }
    case Form::ConstFor:
    case Form::ConstIf: return scope_.expand(item, [&](NodeId block) { read_all(block); });
    case Form::For:
    case Form::If:
    case Form::AddInto: return update(item);
    case Form::Assign: return read_assignment(item);
    case Form::Extern:
        if (const std::vector<NodeId> stage = tree_.children(parts.front()); !stage.empty())
            return read_definition(stage.front(), parts.back(),
                                   StatementReader(names_).element_type(stage.back()));
        [[fallthrough]];
    default:
        names_.fail(item, "expected a stage, an update, a let or a require",
                    "a stage is defined as in f[x] = ...");
    }
}

// The `else` of a `const if` is a group around a block, or around the next `const if`.
void StageReader::read_all(NodeId block) {
    for (const NodeId item : tree_.children(block))
        tree_.form(item) == Form::Block&& tree_.form(block) == Form::Group ? read_all(item)
                                                                           : read(item);
}

void StageReader::read_named(NodeId let) {
    const std::vector<NodeId> parts = tree_.children(let);
    const std::vector<NodeId> words = words_of(names_, parts.front());
    expressions_.owner = tree_.text(words.front());
    expressions_.screen(parts.back());
    read_let(scope_, let);
    for (const NodeId word : words) lets_.add(tree_.text(word));
}

void StageReader::update(NodeId node) {
    read_update(scope_, expressions_, node);
    // A single assignment reads before it writes, but a loop goes on reading.
    const Define made = Define::of(program_.items.back());
    if (!made.coordinates.empty() || made.value.contains(Op::For)) lets_.require_unchanged(node);
}

void StageReader::read_assignment(NodeId node) {
    const std::vector<NodeId> parts = tree_.children(node);
    if (is_stages(parts.back())) return read_made(parts.front(), parts.back());
    if (tree_.form(parts.front()) == Form::Group)
        names_.fail(parts.back(), "expected a call of a stage function with several results");
    if (scope_.find(LeftSide::of(tree_, parts.front()).name)) return update(node);
    read_definition(parts.front(), parts.back(), std::nullopt);
}

void StageReader::read_definition(NodeId target, NodeId value, std::optional<Type> extern_type) {
    const auto [name, coordinate_nodes] = LeftSide::of(tree_, target);
    const std::string full = expressions_.owner = scope_.claim(name);
    if (!extern_type) expressions_.screen(value);
    const size_t outer = scope_.depth();
    for (const NodeId each : coordinate_nodes) {
        if (tree_.form(each) == Form::Run) {
            scope_.bind_run(tree_.children(each).front(), expressions_.length_of_run(each, value));
        } else if (tree_.form(each) == Form::Name) {
            scope_.bind_variable(each);
        } else {
            names_.fail(each, "a stage's first definition is over plain variables",
                        "define it everywhere first, as in f[x] = 0, then update it");
        }
    }
    const Values coordinates = scope_.variables();
    const Parameter* output = program_.output_named(full);
    const auto declared =
        output == nullptr ? std::nullopt : std::optional(output->variable.type().element());
    const Term written = extern_type ? StatementReader(names_).extern_call(value)
                                     : names_.stored_value(value, declared);
    scope_.unbind_to(outer);

    const Type element = extern_type.value_or(written.type());
    if (element.is_vector())
        names_.fail(value, "a stage holds scalars, not vectors", "use the vectorize directive");
    const Term stage = program_.array_variable(target, full, element, coordinates.size());
    if (output == nullptr && !extern_type) note_untyped_parts(stage, value, written);
    program_.add(name, Define{{coordinates, stage, with_zero_for_undef(written)}}.term());
    scope_.define(name, stage);
}

void StageReader::note_untyped_parts(Term stage, NodeId node, Term value) {
    const std::vector<NodeId> written = tuple_parts(tree_, node);
    for (size_t i = 0; i < written.size(); i++) {
        if (tree_.form(written[i]) == Form::Name && part(value, i).is(Op::Undef))
            program_.untyped[stage][i] = written[i];
    }
}

// Stages that functions make.

bool StageReader::is_stages(NodeId value) const {
    if (tree_.form(value) == Form::Call) return program_.makes_stages(value);
    if (tree_.form(value) != Form::Name) return scope_.is_member(value);
    const Term named = names_.lookup(tree_.text(value));
    return named ? rank_of(named) > 0 : scope_.families.contains(tree_.text(value));
}

void StageReader::read_made(NodeId names, NodeId value) {
    const std::vector<NodeId> targets = words_of(names_, names);
    const bool has_coordinates =
        tree_.form(names) == Form::Subscript ||
        (tree_.form(names) == Form::Index &&
         std::ranges::any_of(subtree(tree_, names), [&](NodeId each) {
             return tree_.form(each) == Form::Name && !scope_.has_meaning(tree_.text(each));
         }));
    if (has_coordinates)
        names_.fail(
            value, "an array is not a value",
            "index it, as in a[i]; or name the whole of it, with no coordinates on the left");
    std::vector<std::string> full;
    for (const NodeId each : targets) {
        if (std::ranges::count(full, full.emplace_back(scope_.claim(each))) > 1)
            names_.fail(each, fmt::format("the name '{}' is already in use", tree_.text(each)));
        program_.promised.insert(full.back());
    }
    const std::vector<Handed> results = made(value, full, targets.front());
    for (size_t i = 0; i < targets.size(); i++) {
        if (results[i].term) {
            scope_.define(targets[i], results[i].term);
            continue;
        }
        if (tree_.form(targets[i]) == Form::Index)
            names_.fail(targets[i], "a family holds stages, not families");
        scope_.require_new(targets[i]);
        scope_.families[tree_.text(targets[i])] = results[i].family;
    }
}

std::vector<StageReader::Handed> StageReader::made(NodeId value,
                                                   const std::vector<std::string>& names,
                                                   NodeId place) {
    const bool is_call = tree_.form(value) == Form::Call;
    if (is_call && program_.stage_functions.contains(tree_.text(tree_.children(value).front())))
        return call(value, names);
    if (names.size() > 1)
        names_.fail(value, fmt::format("there are {} names here, for one stage", names.size()));
    if (is_call) return {{with_edges(value, names.front(), place)}};
    Handed source = argument(value, "");
    if (source.term) return {{copy(source.term, names.front(), place)}};
    return {source};
}

// A stage that the argument makes takes the name.
StageReader::Handed StageReader::argument(NodeId node, const std::string& name) {
    if (!is_stages(node)) {
        expressions_.owner = name;
        expressions_.screen(node);
        lets_.require_unchanged(node);
        return {names_.expression(node)};
    }
    if (tree_.form(node) == Form::Call)
        return made(node, {program_.unused_name(name)}, node).front();
    const auto family = scope_.families.find(tree_.text(node));
    return family == scope_.families.end() ? Handed{scope_.stage(node)}
                                           : Handed{{}, family->second};
}

std::vector<StageReader::Handed> StageReader::call(NodeId node,
                                                   const std::vector<std::string>& names) {
    const std::vector<NodeId> given = tree_.children(node);
    const std::string_view function = tree_.text(given.front());
    const auto parts = FunctionSyntax::of(tree_, program_.stage_functions.at(function));
    const std::vector<NodeId> parameters = tree_.children(parts.parameters);
    const std::vector<NodeId> results = tree_.children(parts.result);
    if (parameters.size() + 1 != given.size())
        names_.fail(given.front(),
                    fmt::format("'{}' takes {}, not {}", function,
                                counted(parameters.size(), "argument"), given.size() - 1));
    if (results.size() != names.size())
        names_.fail(given.front(), fmt::format("'{}' gives {}, not {}", function,
                                               counted(results.size(), "result"), names.size()));
    program_.step(node);
    if (program_.call_depth++ == deepest_call)
        names_.fail(node, fmt::format("calls are nested more than {} deep", deepest_call),
                    "end the recursion with const if");

    const std::string prefix = names.front() + ".";
    std::map<std::string_view, std::string> full_names;
    for (size_t i = 0; i < results.size(); i++) full_names[tree_.text(results[i])] = names[i];
    Elaborator inner_names(names_.context(), tree_, FreeNames::Refused);
    inner_names.source_map = names_.source_map;
    StageNames inner(program_, inner_names, prefix, full_names);
    StageReader body(inner);
    for (size_t i = 0; i < parameters.size(); i++) {
        const std::string_view name = tree_.text(parameters[i]);
        const Handed handed = argument(given[i + 1], prefix + std::string(name));
        if (full_names.contains(name) || inner.has_meaning(name))
            names_.fail(parameters[i], fmt::format("the name '{}' is already in use", name));
        if (handed.term) inner_names.bind(name, handed.term);
        if (!handed.term) inner.families[name] = handed.family;
        body.lets_.add(name);
    }
    for (const std::string_view each : program_.constants) {
        if (!inner.has_meaning(each) && program_.top.lookup(each))
            inner_names.bind(each, program_.top.lookup(each));
    }
    try {
        body.read_all(parts.body);
    } catch (const Error& error) {
        rethrow_in_call(error, tree_.where(node));
    }
    program_.call_depth--;

    std::vector<Handed> handed;
    for (const NodeId word : results) {
        const std::string_view name = tree_.text(word);
        const Term stage = inner_names.lookup(name);
        if (!inner.families.contains(name) && !(stage && stage.name() == full_names.at(name)))
            names_.fail(word, fmt::format("the result '{}' is never defined as a stage", name));
        handed.push_back({stage, inner.families[name]});
    }
    return handed;
}

// Those of its first definition, or else `z, y, x`.
Values StageReader::coordinates_like(Term array) const {
    for (const Term item : program_.items) {
        if (!item.is(Op::Define) || array_of(item) != array) continue;
        Values coordinates = Define::of(item).coordinates;
        for (Term& each : coordinates) each = scope_.new_variable(each.name());
        return coordinates;
    }
    Values coordinates;
    for (size_t rest = rank_of(array); rest-- > 0;)
        coordinates.push_back(scope_.new_variable(
            rest < 3 ? std::string(1, "xyz"[rest]) : fmt::format("d{}", coordinates.size())));
    return coordinates;
}

Term StageReader::copy(Term source, const std::string& name, NodeId place) {
    const Values coordinates = coordinates_like(source);
    const Term stage =
        program_.array_variable(place, name, source.type().element(), rank_of(source));
    program_.add(place, Define{{coordinates, stage, pleat::read(source, coordinates)}}.term());
    return stage;
}

// The ranges written after the array, of which `_` is none; or else its shape.
Region StageReader::inside_of(NodeId source, Term array) {
    Region region;
    if (is_stages(source)) {
        const auto& shapes = program_.arrays.top().shapes;
        if (!shapes.contains(array))
            names_.fail(source, fmt::format("the stage '{}' has no edges of its own", array.name()),
                        "say where they are, as in f[0..h, 0..w]; _ is a dimension with none");
        for (const Term size : shapes.at(array)) region.push_back({like(size, 0), size});
        return region;
    }
    for (const NodeId each : LeftSide::of(tree_, source).coordinates)
        region.push_back(tree_.text(each) == "_" ? Range() : StatementReader(names_).range(each));
    if (region.size() != rank_of(array))
        names_.fail(source, fmt::format("'{}' has {} dimensions, not {}", array.name(),
                                        rank_of(array), region.size()));
    return region;
}

Term StageReader::with_edges(NodeId call, const std::string& name, NodeId place) {
    const std::vector<NodeId> parts = tree_.children(call);
    const std::string_view function = tree_.text(parts.front());
    const Edge edge = *edge_named(function);
    const bool has_value = edge == Edge::Constant;
    if (parts.size() != (has_value ? 3 : 2))
        names_.fail(call, fmt::format("write {}(array{})", function, has_value ? ", value" : ""));
    const auto [word, source] = leading<2>(parts);
    const Term array = is_stages(source) ? argument(source, name + ".inside").term
                                         : scope_.stage(LeftSide::of(tree_, source).name);
    if (!array) names_.fail(source, "expected one stage, not a family");
    expressions_.owner = name;
    const Region inside = inside_of(source, array);
    const Type element = array.type().element();
    if (has_value) lets_.require_unchanged(parts.back());
    const Term outside = has_value ? names_.expression(parts.back(), element) : Term();
    const Values coordinates = coordinates_like(array);
    const Term stage = program_.array_variable(place, name, element, coordinates.size());
    const Term value = value_with_edges(edge, array, inside, coordinates, outside);
    program_.add(place, Define{{coordinates, stage, value}}.term());
    return stage;
}

}  // namespace pleat
