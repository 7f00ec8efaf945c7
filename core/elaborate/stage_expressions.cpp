#include "core/elaborate/stage_expressions.h"

#include <fmt/format.h>

#include "core/elaborate/inline_reduction.h"
#include "core/elaborate/reduction_call.h"
#include "core/elaborate/scalar_function.h"
#include "core/elaborate/statements.h"
#include "core/ir/source_map.h"
#include "core/syntax/forms.h"

namespace pleat {

bool StageExpressions::is_followed_by(NodeId node, Form form) const {
    const uint32_t next = static_cast<uint32_t>(node) + 1;
    return next < tree_.nodes.size() && tree_.nodes[next].form == form;
}

StageExpressions::Kind StageExpressions::kind_of(NodeId node) const {
    const auto has_child = [&](Form form) {
        return std::ranges::any_of(tree_.children(node),
                                   [&](NodeId each) { return tree_.form(each) == form; });
    };
    const auto kind_if = [](bool holds, Kind kind) { return holds ? kind : Kind::Plain; };
    switch (tree_.form(node)) {
    case Form::Counter: return Kind::Counter;
    case Form::Run: return Kind::Piece;
    case Form::Name: return kind_if(is_followed_by(node, Form::Run), Kind::Piece);
    case Form::Range: return kind_if(is_followed_by(node, Form::Counter), Kind::Piece);
    case Form::Group: return kind_if(is_followed_by(node, Form::Subscript), Kind::Piece);
    case Form::Subscript:
        return kind_if(scope_.is_member(tree_.children(node).front()), Kind::Read);
    case Form::Index:
        return scope_.is_member(node) ? Kind::Member : kind_if(has_child(Form::Run), Kind::Read);
    case Form::Call:
        if (ReductionCall::is(tree_, node)) return Kind::Reduction;
        return kind_if(scope_.program.defs.contains(tree_.text(tree_.children(node).front())),
                       Kind::Def);
    default: return Kind::Plain;
    }
}

bool StageExpressions::is_array_code(NodeId node) const {
    return kind_of(node) == Kind::Plain && scope_.program.arrays.top().is_operation(names_, node);
}

bool StageExpressions::is_for_stages(NodeId root) const {
    const std::vector<NodeId> nodes = subtree(tree_, root);
    const auto has = [&](const auto& test) { return std::ranges::any_of(nodes, test); };
    return has([&](NodeId node) { return scope_.is_member(node); }) ||
           (has([&](NodeId node) { return tree_.form(node) == Form::Counter; }) &&
            !has([&](NodeId node) { return is_array_code(node); }));
}

void StageExpressions::screen(NodeId root) const {
    const StageProgram& program = scope_.program;
    for (const NodeId node : subtree(tree_, root)) {
        const Form form = tree_.form(node);
        if (is_array_code(node))
            names_.fail(node, "a stage cannot hold an array operation or a block",
                        "name the result with let before the stage, and index that");
        if (form == Form::Call && program.makes_stages(node))
            names_.fail(node, "this makes a stage, which needs a name of its own",
                        fmt::format("write name = {}, and index that", tree_.text(node)));
        const Term named =
            form == Form::Word || form == Form::Name ? names_.lookup(tree_.text(node)) : Term();
        if (named && named != updated && program.untyped.contains(named))
            names_.fail(program.untyped.at(named).begin()->second,
                        fmt::format("no update gives this part of '{}' a type before it is read",
                                    named.name()),
                        "write the type, as in i32(undef)");
    }
}

std::vector<NodeId> StageExpressions::coordinates_in(NodeId read) const {
    const std::vector<NodeId> parts = tree_.children(read);
    return tree_.form(read) == Form::Subscript ? tree_.children(parts.back())
                                               : std::vector(parts.begin() + 1, parts.end());
}

size_t StageExpressions::length_of_run(NodeId run, NodeId root) {
    const std::string_view name = tree_.text(tree_.children(run).front());
    for (const NodeId node : subtree(tree_, root)) {
        if (kind_of(node) != Kind::Read) continue;
        const std::vector<NodeId> coordinates = coordinates_in(node);
        if (std::ranges::none_of(coordinates, [&](NodeId each) {
                return tree_.form(each) == Form::Run &&
                       tree_.text(tree_.children(each).front()) == name;
            }))
            continue;
        const NodeId source = tree_.children(node).front();
        const Term array = scope_.stage(source);
        return std::max(rank_of(array) + 1, coordinates.size()) - coordinates.size();
    }
    names_.fail(run, fmt::format("nothing says how many coordinates '{}...' stands for", name),
                fmt::format("read a stage with it, as in f[{}..., x]", name));
}

std::optional<Elaborator::Extension::Inferred> StageExpressions::infer(NodeId node) {
    const Kind kind = kind_of(node);
    if (kind == Kind::Plain) return std::nullopt;
    const std::vector<NodeId> parts = tree_.children(node);
    switch (kind) {
    case Kind::Reduction: return infer_reduction(node);
    case Kind::Def: return infer_def(node);
    case Kind::Read: return infer_read(node);
    case Kind::Counter:
        for (const NodeId end : tree_.children(parts.back())) names_.require_type(end, Elem::Index);
        settled_[node] = scope_.bind_variable(parts.front());
        break;
    case Kind::Member: {
        if (parts.size() != 2) names_.fail(node, "one number tells the stages of a family apart");
        names_.require_type(parts.back(), Elem::Index);
        const int64_t number = scope_.constant(parts.back(), names_.build_early(parts.back()));
        settled_[node] = scope_.member(node, number);
        return Inferred{names_.new_slot(scalars)};
    }
    default: break;
    }
    return Inferred{names_.slot_of(Elem::None)};
}

Term StageExpressions::build(NodeId node) {
    switch (kind_of(node)) {
    case Kind::Reduction: return build_reduction(node);
    case Kind::Def: return build_def(node);
    case Kind::Read: return build_read(node);
    case Kind::Piece: return list(names_.context(), Terms());
    default: return settled_.at(node);
    }
}

// Reductions.

Elaborator::Extension::Inferred StageExpressions::infer_reduction(NodeId call) {
    const ReductionCall written = ReductionCall::of(names_, call);
    scope_.unbind_to(scope_.depth() - written.counters.size());
    const Elaborator::Slot slot = names_.slot_at(written.value);
    names_.unify(written.value, names_.new_slot(numbers, 1), slot);
    // The counters of a reduction around this one are unbound too by the time that it is built.
    settled_[call] = list(names_.context(), scope_.variables());
    return {slot};
}

Term StageExpressions::build_reduction(NodeId call) {
    const ReductionCall written = ReductionCall::of(names_, call);
    const std::string_view name = tree_.text(written.name);
    InlineReduction reduction{written.op, values_of(settled_.at(call).operands()), {},
                              {},         names_.operand_at(written.value),        guards};
    for (const ReductionCall::Counter& each : written.counters) {
        reduction.counters.push_back(settled_.at(each.node));
        reduction.ranges.push_back({names_.operand_at(each.begin), names_.operand_at(each.end)});
    }
    if (updated &&
        (uses(reduction.value, updated) || uses(list(names_.context(), reduction.ranges), updated)))
        names_.fail(written.name,
                    fmt::format("this {} reads '{}', which is being updated", name, updated.name()),
                    "make its range a loop of the update, and add with +=");
    return reduced(scope_.program, written.name, fmt::format("{}.{}", owner, name), reduction);
}

// Calls of a `def`.

std::vector<Type> StageExpressions::parameter_types(NodeId call) {
    const NodeId word = tree_.children(call).front();
    const NodeId definition = scope_.program.defs.at(tree_.text(word));
    std::vector<Type> types;
    for (const NodeId declaration :
         tree_.children(FunctionSyntax::of(tree_, definition).parameters)) {
        const auto fields = DeclarationSyntax::of(tree_, declaration);
        if (!tree_.children(fields.shape).empty())
            names_.fail(
                word,
                fmt::format("a stage cannot call '{}', which takes an array", tree_.text(word)),
                "name the result with let before the stage, or make it a stage function");
        types.push_back(StatementReader(names_).element_type(fields.elements));
    }
    return types;
}

Elaborator::Extension::Inferred StageExpressions::infer_def(NodeId call) {
    Context& context = names_.context();
    const std::vector<NodeId> parts = tree_.children(call);
    const std::string_view name = tree_.text(parts.front());
    const std::vector<Type> types = parameter_types(call);
    if (types.size() + 1 != parts.size())
        names_.fail(parts.front(),
                    fmt::format("'{}' takes {}, not {}", name, counted(types.size(), "argument"),
                                parts.size() - 1));
    for (size_t i = 0; i < types.size(); i++) names_.require_value(parts[i + 1], types[i]);
    const Values results =
        Function::of(scope_.program.arrays.top().functions.at(name).lambda).body.results;
    if (results.empty() || std::ranges::any_of(results, rank_of))
        names_.fail(parts.front(),
                    fmt::format("a stage cannot call '{}', which gives no scalar", name),
                    "name the result with let before the stage, and index that");
    std::vector<Elem> elems(results.size());
    std::ranges::transform(results, elems.begin(), &Term::elem);
    const Type type = elems.size() == 1 ? Type(elems.front()) : context.tuple_type(elems);
    return {names_.slot_of(type), context.make(Op::Undef, type, {})};
}

Term StageExpressions::build_def(NodeId call) {
    const std::vector<NodeId> parts = tree_.children(call);
    const std::vector<Type> types = parameter_types(call);
    Values arguments;
    for (size_t i = 0; i < types.size(); i++) {
        const Term argument = names_.operand_at(parts[i + 1]);
        if (argument.type() != types[i])
            names_.fail(parts[i + 1],
                        "type clash: this tuple has other parts than are needed here");
        for (size_t j = 0; j < names_.context().parts(types[i]).size(); j++)
            arguments.push_back(part(argument, j));
    }
    const Term lambda = scope_.program.arrays.top().functions.at(tree_.text(parts.front())).lambda;
    return tuple(scalar_results(lambda, arguments, tree_.where(parts.front())));
}

// Reads.

Term StageExpressions::array_read_by(NodeId read) {
    const NodeId source = tree_.children(read).front();
    return tree_.form(read) == Form::Subscript ? settled_.at(source) : names_.array_named(source);
}

const std::vector<Term>& StageExpressions::run_at(NodeId run) const {
    const NodeId name = tree_.children(run).front();
    const auto found = scope_.runs.find(tree_.text(name));
    if (found == scope_.runs.end())
        names_.fail(name, fmt::format("'{}' is not a run of coordinates", tree_.text(name)),
                    fmt::format("bind it on the left, as in f[{}..., x] =", tree_.text(name)));
    return found->second;
}

Elaborator::Extension::Inferred StageExpressions::infer_read(NodeId node) {
    const Term array = array_read_by(node);
    size_t count = 0;
    for (const NodeId each : coordinates_in(node)) {
        const bool is_run = tree_.form(each) == Form::Run;
        if (!is_run) names_.require_type(each, Elem::Index);
        count += is_run ? run_at(each).size() : 1;
    }
    if (count != rank_of(array))
        names_.fail(node, fmt::format("'{}' has {} dimensions, not {}", array.name(),
                                      rank_of(array), count));
    return {names_.slot_of(array.type().element()), array};
}

Term StageExpressions::build_read(NodeId node) {
    Values coordinates;
    for (const NodeId each : coordinates_in(node)) {
        if (tree_.form(each) == Form::Run) {
            std::ranges::copy(run_at(each), std::back_inserter(coordinates));
        } else {
            coordinates.push_back(names_.operand_at(each));
        }
    }
    const Term element = read(array_read_by(node), coordinates);
    source_map_of(scope_.program.pipeline).accesses.push_back({element, tree_.where(node)});
    return element;
}

}  // namespace pleat
