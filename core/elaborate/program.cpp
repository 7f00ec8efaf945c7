#include "core/elaborate/program.h"

#include <fmt/format.h>

#include "core/elaborate/inline_reduction.h"
#include "core/elaborate/schedule_reader.h"
#include "core/elaborate/stage_reader.h"
#include "core/elaborate/statements.h"
#include "core/elaborate/verify.h"
#include "core/ir/source_map.h"
#include "core/syntax/forms.h"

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
        const auto parts = PipelineSyntax::of(tree_, tree_.roots.front());
        names_.source_map = &source_map_of(pipeline_);
        reserve_names(parts);
        for (const NodeId each : tree_.children(parts.preamble)) read_preamble(each);
        pipeline_.name = tree_.text(parts.name);
        pipeline_.where = tree_.where(parts.name);
        read_signature(tree_.children(parts.inputs), tree_.children(parts.outputs));
        for (const NodeId word : tree_.children(parts.level)) read_level(word);
        if (pipeline_.level == Level::Arrays) {
            pipeline_.body = read_stages(parts.body);
            pipeline_.declared_at.insert(arrays_.declared().begin(), arrays_.declared().end());
        } else {
            if (!program_.items.empty())
                names_.fail(parts.preamble,
                            "only a program at the arrays level has constants that are arrays");
            for (const Parameter& output : pipeline_.outputs)
                names_.bind(output.variable.name(), output.variable);
            pipeline_.body = statements_.statement(parts.body);
            pipeline_.declared_at.insert(statements_.declared.begin(), statements_.declared.end());
        }
        errors_.attempt([&] { read_schedule(scope_, parts.schedule, errors_); });
        schedule_reductions(program_);
        errors_.throw_if_any();
        pipeline_.source_map->written = pipeline_.body;
        return std::move(pipeline_);
    }

private:
    // The top level's names are the words that open its declarations, and the coordinates of
    // stages.
    void reserve_names(const PipelineSyntax& parts) {
        const auto reserve = [&](NodeId root) {
            for (const NodeId node : subtree(tree_, root)) {
                const Form form = tree_.form(node);
                if (form == Form::Word || form == Form::Name) arrays_.reserve(tree_.text(node));
            }
        };
        for (const NodeId each : {parts.inputs, parts.outputs, parts.schedule}) reserve(each);
        for (const NodeId group : {parts.preamble, parts.body}) {
            for (const NodeId item : tree_.children(group)) {
                const Form form = tree_.form(item);
                const bool is_all_stages = form == Form::For || form == Form::If ||
                                           form == Form::ConstFor || form == Form::ConstIf ||
                                           form == Form::Stages || tree_.children(item).empty() ||
                                           stages_.is_for_stages(item);
                reserve(is_all_stages ? item : tree_.children(item).front());
            }
        }
    }

    void read_preamble(NodeId node) {
        const NodeId head = tree_.children(node).front();
        if (tree_.form(node) == Form::Unpack) {
            for (const NodeId word : words_of(names_, head))
                program_.constants.push_back(tree_.text(word));
            return read_array_let(node);
        }
        const std::string_view name = tree_.text(head);
        scope_.require_new(head);
        if (program_.stage_functions.contains(name))
            names_.fail(head, fmt::format("the name '{}' is already in use", name));
        if (is_builtin_function(name))
            names_.fail(head, fmt::format("'{}' is a built-in name", name));
        if (tree_.form(node) == Form::Function) arrays_.read_function(node);
        (tree_.form(node) == Form::Function ? program_.defs : program_.stage_functions)[name] =
            node;
    }

    void read_level(NodeId word) {
        const auto* found = std::ranges::find(level_names, tree_.text(word));
        if (found == level_names.end()) names_.fail(word, "the levels are arrays, loops and flat");
        pipeline_.level = static_cast<Level>(found - level_names.begin());
    }

    std::vector<NodeId> dimensions_of(NodeId declaration) const {
        return dimensions_in(tree_,
                             tree_.children(DeclarationSyntax::of(tree_, declaration).shape));
    }

    Term declare(NodeId declaration, bool is_output) {
        const auto parts = DeclarationSyntax::of(tree_, declaration);
        scope_.require_new(parts.name);
        const Type type = statements_.element_type(parts.elements);
        if (type.elem == Elem::Tuple && !is_output) {
            names_.fail(parts.elements, "an input cannot be a tuple",
                        "pass each part as an input of its own");
        }
        const std::string_view name = tree_.text(parts.name);
        const Term variable = is_output || !tree_.children(parts.shape).empty()
                                  ? program_.array_variable(declaration, name, type,
                                                            dimensions_of(declaration).size())
                                  : context_.variable(name, type);
        pipeline_.declared_at[variable] = tree_.where(parts.name);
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
        for (const NodeId node : tree_.children(body))
            is_about_arrays(node) ? read_array_item(node) : stages_.read(node);
        for (const Parameter& output : pipeline_.outputs) {
            if (names_.lookup(output.variable.name()) != output.variable &&
                !arrays_.has_meaning(output.variable.name())) {
                errors_.add(
                    {pipeline_.location_of(output.variable),
                     fmt::format("the output '{}' is never defined", output.variable.name()), ""});
            }
        }
        return block(context_, program_.items);
    }

    bool is_about_arrays(NodeId node) {
        if (stages_.is_for_stages(node)) return false;
        const std::vector<NodeId> parts = tree_.children(node);
        switch (tree_.form(node)) {
        case Form::Unpack: return true;
        case Form::Let: return arrays_.is_about_arrays(parts.back());
        case Form::Require: return arrays_.is_about_arrays(node);
        case Form::Check:
            return arrays_.is_about_arrays(node) || statements_.statement(node).reads_memory();
        case Form::Assign:
            if (tree_.form(parts.front()) != Form::Name)
                return tree_.form(parts.front()) == Form::Group;
            return !names_.lookup(tree_.text(parts.front())) &&
                   arrays_.is_about_arrays(parts.back());
        default: return false;
        }
    }

    void read_array_item(NodeId node) {
        stages_.lets().require_unchanged(node);
        const Form form = tree_.form(node);
        if (form == Form::Let || form == Form::Unpack) return read_array_let(node);
        if (form != Form::Assign) return add_items(arrays_.read_check(node));
        const auto [target, value] = AssignSyntax::of(tree_, node);
        std::vector<Parameter> outputs;
        for (const NodeId word : words_of(names_, target)) {
            const std::string_view name = tree_.text(word);
            const Parameter* output = program_.output_named(name);
            if (output == nullptr)
                names_.fail(word, fmt::format("'{}' is not an output", name),
                            "name an array with let");
            if (names_.lookup(name) || arrays_.has_meaning(name) ||
                std::ranges::count(outputs, output->variable, &Parameter::variable) > 0)
                names_.fail(word, fmt::format("the output '{}' is already defined", name));
            outputs.push_back(*output);
        }
        add_items(arrays_.read_outputs(target, outputs, value));
    }

    void read_array_let(NodeId node) {
        const auto [target, value] = AssignSyntax::of(tree_, node);
        for (const NodeId word : words_of(names_, target)) {
            if (tree_.text(word) != "_") scope_.require_new(word);
        }
        add_items(arrays_.read_let(target, value));
    }

    void add_items(const std::vector<Term>& items) {
        program_.items.insert(program_.items.end(), items.begin(), items.end());
    }

    Context& context_;
    const Tree& tree_;
    Elaborator names_;
    StatementReader statements_;
    ArrayReader arrays_;
    Pipeline pipeline_;
    StageProgram program_{pipeline_, names_, arrays_};
    StageNames scope_{program_, names_};
    StageReader stages_{scope_};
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
