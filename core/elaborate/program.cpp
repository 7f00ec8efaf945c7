#include "core/elaborate/program.h"

#include <fmt/format.h>

#include "core/elaborate/array_reader.h"
#include "core/elaborate/statements.h"
#include "core/elaborate/verify.h"
#include "core/ir/source_map.h"

namespace pleat {
namespace {

class ProgramReader {
public:
    ProgramReader(Context& context, const Tree& tree)
        : context_(context),
          tree_(tree),
          names_(context, tree, FreeNames::Refused),
          statements_(names_),
          arrays_(names_) {}

    Pipeline read() {
        const std::vector<NodeId> all = tree_.children(tree_.roots[0]);
        const std::span<const NodeId> parts = std::span(all).subspan(1);
        names_.source_map = &source_map_of(pipeline_);
        reserve_names(all);
        for (const NodeId each : tree_.children(all[0])) read_preamble(each);
        pipeline_.name = tree_.text(parts[0]);
        pipeline_.where = tree_.where(parts[0]);
        read_signature(tree_.children(parts[1]), tree_.children(parts[2]));
        for (const NodeId word : tree_.children(parts[3])) read_level(word);
        if (pipeline_.level == Level::Arrays) {
            pipeline_.body = read_stages(parts[4]);
            pipeline_.declared_at.insert(arrays_.declared().begin(), arrays_.declared().end());
        } else {
            if (!items_.empty())
                names_.fail(all[0],
                            "only a program at the arrays level has constants that are arrays");
            for (const Parameter& output : pipeline_.outputs)
                names_.bind(output.variable.name(), output.variable);
            pipeline_.body = statements_.statement(parts[4]);
            pipeline_.declared_at.insert(statements_.declared.begin(), statements_.declared.end());
        }
        for (const NodeId line : tree_.children(parts[5]))
            errors_.attempt([&] { read_schedule(line); });
        errors_.throw_if_any();
        pipeline_.source_map->written = pipeline_.body;
        return std::move(pipeline_);
    }

private:
    // The top level's names are the words that open its declarations, and the coordinates of
    // stages.
    void reserve_names(const std::vector<NodeId>& parts) {
        const auto reserve = [&](NodeId root) {
            for (uint32_t at = tree_[root].first; at <= static_cast<uint32_t>(root); at++) {
                const auto node = static_cast<NodeId>(at);
                const Form form = tree_.form(node);
                if (form == Form::Word || form == Form::Name) arrays_.reserve(tree_.text(node));
            }
        };
        for (const NodeId each : {parts[2], parts[3], parts[6]}) reserve(each);
        for (const NodeId group : {parts[0], parts[5]}) {
            for (const NodeId item : tree_.children(group)) {
                const bool is_update =
                    tree_.form(item) == Form::For || tree_.children(item).empty();
                reserve(is_update ? item : tree_.children(item)[0]);
            }
        }
    }

    void read_preamble(NodeId node) {
        if (tree_.form(node) != Form::Function) return read_array_let(node);
        const NodeId word = tree_.children(node)[0];
        require_new_name(word);
        if (is_builtin_function(tree_.text(word)))
            names_.fail(word, fmt::format("'{}' is a built-in name", tree_.text(word)));
        arrays_.read_function(node);
    }

    void read_level(NodeId word) {
        const auto* found = std::ranges::find(level_names, tree_.text(word));
        if (found == level_names.end()) names_.fail(word, "the levels are arrays, loops and flat");
        pipeline_.level = static_cast<Level>(found - level_names.begin());
    }

    const Parameter* output_named(std::string_view name) const {
        for (const Parameter& each : pipeline_.outputs) {
            if (each.variable.name() == name) return &each;
        }
        return nullptr;
    }

    void require_new_name(NodeId word) {
        const std::string_view name = tree_.text(word);
        if (names_.lookup(name) || output_named(name) != nullptr || arrays_.has_meaning(name)) {
            names_.fail(word, fmt::format("the name '{}' is already in use", name));
        }
    }

    std::vector<NodeId> dimensions_of(NodeId declaration) const {
        return dimensions_in(tree_, tree_.children(tree_.children(declaration)[2]));
    }

    Type array_type(NodeId at, Type element, size_t rank) const {
        if (rank > max_rank)
            names_.fail(at, fmt::format("an array has at most {} dimensions", max_rank));
        return element.array(rank);
    }

    Term declare(NodeId declaration, bool is_output) {
        const std::vector<NodeId> parts = tree_.children(declaration);
        require_new_name(parts[0]);
        Type type = statements_.element_type(parts[1]);
        if (type.elem == Elem::Tuple && !is_output) {
            names_.fail(parts[1], "an input cannot be a tuple",
                        "pass each part as an input of its own");
        }
        if (is_output || !tree_.children(parts[2]).empty()) {
            type = array_type(declaration, type, dimensions_of(declaration).size());
        }
        const Term variable = context_.variable(tree_.text(parts[0]), type);
        pipeline_.declared_at[variable] = tree_.where(parts[0]);
        return variable;
    }

    std::vector<Term> shape_of(NodeId declaration) {
        std::vector<Term> shape;
        for (const NodeId dimension : dimensions_of(declaration)) {
            shape.push_back(statements_.index(dimension));
            const std::vector<Term> variables = find_all(shape.back(), Op::Var);
            if (shape.back().reads_memory() || std::ranges::any_of(variables, [&](Term each) {
                    return arrays_.declared().contains(each);
                }))
                names_.fail(dimension, "a size cannot depend on the contents of an array");
        }
        return shape;
    }

    void read_signature(const std::vector<NodeId>& inputs, const std::vector<NodeId>& outputs) {
        for (const NodeId each : inputs) {
            const Term variable = declare(each, false);
            names_.bind(variable.name(), variable);
            pipeline_.inputs.push_back({variable, {}});
        }
        for (const NodeId each : inputs) {
            for (const NodeId dimension : dimensions_of(each)) {
                const std::string_view name = tree_.text(dimension);
                if (tree_.form(dimension) == Form::Name && !names_.lookup(name))
                    names_.bind(name, context_.variable(name));
            }
        }
        for (size_t i = 0; i < inputs.size(); i++) pipeline_.inputs[i].shape = shape_of(inputs[i]);
        for (const NodeId each : outputs)
            pipeline_.outputs.push_back({declare(each, true), shape_of(each)});
        if (outputs.empty()) throw Error(pipeline_.where, "a pipeline needs an output");
        for (const Parameter& each : pipeline_.inputs) arrays_.add_parameter(each, true);
        for (const Parameter& each : pipeline_.outputs) arrays_.add_parameter(each, false);
    }

    Term read_stages(NodeId body) {
        size_t definitions = 0;
        for (const NodeId node : tree_.children(body)) {
            if (is_about_arrays(node)) {
                read_array_item(node);
            } else if (const Term item = read_item(node)) {
                if (++definitions > max_stages)
                    names_.fail(node,
                                fmt::format("a pipeline has at most {} definitions", max_stages));
                items_.push_back(arrays_.with_parts(item));
                if (item.is(Op::Check)) arrays_.assume(Check::of(item).condition);
            }
        }
        for (const Parameter& output : pipeline_.outputs) {
            if (names_.lookup(output.variable.name()) != output.variable &&
                !arrays_.has_meaning(output.variable.name())) {
                errors_.add(
                    {pipeline_.location_of(output.variable),
                     fmt::format("the output '{}' is never defined", output.variable.name()), ""});
            }
        }
        return block(context_, items_);
    }

    bool is_about_arrays(NodeId node) {
        const std::vector<NodeId> parts = tree_.children(node);
        switch (tree_.form(node)) {
        case Form::Unpack: return true;
        case Form::Let: return arrays_.is_about_arrays(parts[1]);
        case Form::Require: return arrays_.is_about_arrays(node);
        case Form::Check:
            return arrays_.is_about_arrays(node) || statements_.statement(node).reads_memory();
        case Form::Assign:
            if (tree_.form(parts[0]) != Form::Name) return tree_.form(parts[0]) == Form::Group;
            return !names_.lookup(tree_.text(parts[0])) && arrays_.is_about_arrays(parts[1]);
        default: return false;
        }
    }

    void read_array_item(NodeId node) {
        const Form form = tree_.form(node);
        if (form == Form::Let || form == Form::Unpack) return read_array_let(node);
        if (form != Form::Assign) return add_items(arrays_.read_check(node));
        const std::vector<NodeId> parts = tree_.children(node);
        std::vector<Parameter> outputs;
        for (const NodeId word : words_of(names_, parts[0])) {
            const std::string_view name = tree_.text(word);
            const Parameter* output = output_named(name);
            if (output == nullptr)
                names_.fail(word, fmt::format("'{}' is not an output", name),
                            "name an array with let");
            if (names_.lookup(name) || arrays_.has_meaning(name) ||
                std::ranges::count(outputs, output->variable, &Parameter::variable) > 0)
                names_.fail(word, fmt::format("the output '{}' is already defined", name));
            outputs.push_back(*output);
        }
        add_items(arrays_.read_outputs(parts[0], outputs, parts[1]));
    }

    void read_array_let(NodeId node) {
        const std::vector<NodeId> parts = tree_.children(node);
        for (const NodeId word : words_of(names_, parts[0])) {
            if (tree_.text(word) != "_") require_new_name(word);
        }
        add_items(arrays_.read_let(parts[0], parts[1]));
    }

    void add_items(const std::vector<Term>& items) {
        items_.insert(items_.end(), items.begin(), items.end());
    }

    // Null for a `let`, which only names a value.
    Term read_item(NodeId node) {
        const std::vector<NodeId> parts = tree_.children(node);
        switch (tree_.form(node)) {
        case Form::Let:
            require_new_name(parts[0]);
            names_.bind(tree_.text(parts[0]), names_.expression(parts[1]));
            return {};
        case Form::Require:
        case Form::Check: {
            const Term requirement = statements_.statement(node);
            if (requirement.reads_memory())
                names_.fail(
                    node,
                    "a requirement is about sizes and scalar inputs, not the contents of arrays");
            return requirement;
        }
        case Form::For: return read_update(node);
        case Form::Assign:
            return names_.lookup(tree_.text(stage_word(parts[0])))
                       ? read_update(node)
                       : read_definition(parts[0], parts[1], {});
        case Form::Extern:
            if (const std::vector<NodeId> stage = tree_.children(parts[0]); !stage.empty()) {
                return read_definition(stage[0], parts[1], statements_.element_type(stage[1]));
            }
            [[fallthrough]];
        default:
            names_.fail(node, "expected a stage, an update, a let or a require",
                        "a stage is defined as in f[x] = ...");
        }
    }

    NodeId stage_word(NodeId target) const {
        return tree_.form(target) == Form::Index ? tree_.children(target)[0] : target;
    }

    std::vector<NodeId> coordinate_nodes(NodeId target) const {
        std::vector<NodeId> nodes = tree_.children(target);
        if (!nodes.empty()) nodes.erase(nodes.begin());
        return nodes;
    }

    Term read_definition(NodeId target, NodeId value, std::optional<Type> extern_type) {
        const NodeId word = stage_word(target);
        const Parameter* output = output_named(tree_.text(word));
        if (output == nullptr || names_.lookup(tree_.text(word)) ||
            arrays_.has_meaning(tree_.text(word)))
            require_new_name(word);
        if (!extern_type) arrays_.refuse_operations(value);
        Define define;
        std::vector<Term> coordinates;
        for (const NodeId each : coordinate_nodes(target)) {
            if (tree_.form(each) != Form::Name) {
                names_.fail(each, "a stage's first definition is over plain variables",
                            "define it everywhere first, as in f[x] = 0, then update it");
            }
            require_new_name(each);
            coordinates.push_back(context_.variable(tree_.text(each)));
            names_.bind(tree_.text(each), coordinates.back());
        }
        define.coordinates = coordinates;
        const auto declared =
            output == nullptr ? std::nullopt : std::optional(output->variable.type().element());
        define.value =
            extern_type ? statements_.extern_call(value) : names_.expression(value, declared);
        for (const Term each : define.coordinates) names_.unbind(each.name());

        const Type element = extern_type.value_or(define.value.type());
        if (element.is_vector())
            names_.fail(value, "a stage holds scalars, not vectors", "use the vectorize directive");
        define.array = context_.variable(tree_.text(word),
                                         array_type(target, element, define.coordinates.size()));
        if (output != nullptr && output->variable != define.array) {
            names_.fail(target, fmt::format("the output '{}' is declared with {} dimensions of {}",
                                            tree_.text(word), output->shape.size(),
                                            name_of(output->variable.elem())));
        }
        names_.bind(tree_.text(word), define.array);
        pipeline_.declared_at[define.array] = tree_.where(word);
        return define.term();
    }

    // An update is loops around one assignment. A new name alone as a coordinate ranges over that
    // whole dimension, which the IR says with a `Define` around the loops.
    Term read_update(NodeId node) {
        NodeId assignment = node;
        std::vector<std::string_view> loop_names;
        while (tree_.form(assignment) == Form::For) {
            const std::vector<NodeId> parts = tree_.children(assignment);
            const std::vector<NodeId> body = tree_.children(parts[3]);
            require_new_name(parts[0]);
            if (body.size() != 1 || !tree_.children(parts[2]).empty() ||
                std::ranges::count(loop_names, tree_.text(parts[0])) > 0) {
                names_.fail(
                    assignment,
                    "an update is plain loops, each with a name of its own, around one assignment",
                    "to update several values together, make them a tuple");
            }
            loop_names.push_back(tree_.text(parts[0]));
            assignment = body[0];
        }
        if (tree_.form(assignment) != Form::Assign)
            names_.fail(assignment, "expected an assignment",
                        "to update only sometimes, select between the new value and the old");
        const NodeId target = tree_.children(assignment)[0];
        Define update;
        update.array = names_.array_named(stage_word(target));
        std::vector<Term> coordinates;
        if (pipeline_.is_input(update.array)) names_.fail(target, "an input cannot be assigned to");
        if (arrays_.has_meaning(tree_.text(stage_word(target))))
            names_.fail(target, "the result of an array operation cannot be assigned to",
                        "xs with [i] = v gives a changed array");
        arrays_.refuse_operations(node);
        for (const NodeId each : coordinate_nodes(target)) {
            const std::string_view name = tree_.text(each);
            if (tree_.form(each) != Form::Name || names_.lookup(name) ||
                std::ranges::count(loop_names, name) > 0)
                continue;
            coordinates.push_back(context_.variable(name));
            names_.bind(name, coordinates.back());
        }
        update.coordinates = coordinates;
        update.value = statements_.statement(node);
        for (const Term each : update.coordinates) names_.unbind(each.name());
        return update.term();
    }

    void read_schedule(NodeId line) {
        const std::vector<NodeId> parts = tree_.children(line);
        if (pipeline_.level != Level::Arrays)
            names_.fail(line, "only a program of stages has a schedule");
        Directive directive;
        if (arrays_.has_meaning(tree_.text(parts[0])))
            names_.fail(
                parts[0],
                fmt::format("'{}' is the result of an array operation, which has no schedule",
                            tree_.text(parts[0])));
        directive.stage = names_.array_named(parts[0]);
        for (const NodeId number : tree_.children(parts[1])) {
            directive.definition = static_cast<int>(names_.expression(number, Elem::U16).payload());
        }
        for (size_t i = 2; i < parts.size(); i++) {
            const std::vector<NodeId> call = tree_.children(parts[i]);
            directive.name = tree_.text(call[0]);
            directive.where = tree_.where(parts[i]);
            directive.arguments.clear();
            for (size_t j = 1; j < call.size(); j++) {
                const bool is_name = tree_.form(call[j]) == Form::Name;
                const Term known = is_name ? names_.lookup(tree_.text(call[j])) : Term();
                directive.arguments.push_back(!is_name ? statements_.index(call[j])
                                              : known  ? known
                                                       : context_.variable(tree_.text(call[j])));
            }
            pipeline_.schedule.push_back(directive);
        }
    }

    Context& context_;
    const Tree& tree_;
    Elaborator names_;
    StatementReader statements_;
    ArrayReader arrays_;
    std::vector<Term> items_;
    Pipeline pipeline_;
    ErrorList errors_;
};

}  // namespace

Pipeline parse_pipeline(Context& context, const SourcePtr& source) {
    ErrorList errors;
    const Tree tree = parse_program(source, errors);
    errors.throw_if_any();
    Pipeline pipeline = ProgramReader(context, tree).read();
    verify(pipeline);
    return pipeline;
}

}  // namespace pleat
