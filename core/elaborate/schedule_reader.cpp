#include "core/elaborate/schedule_reader.h"

#include <fmt/format.h>

#include "core/ir/versions.h"
#include "core/syntax/forms.h"

namespace pleat {
namespace {

class LineReader {
public:
    explicit LineReader(StageNames& scope) : scope_(scope) {}

    void read(NodeId line) {
        const std::vector<NodeId> parts = tree_.children(line);
        if (pipeline_.level != Level::Arrays)
            names_.fail(line, "only a program of stages has a schedule");
        const auto [stage, update] = leading<2>(parts);
        directive_.stage = scheduled_stage(stage);
        for (const NodeId number : tree_.children(update))
            directive_.definition =
                static_cast<int>(names_.expression(number, Elem::U16).payload());
        for (const NodeId call : Nodes(parts).subspan(2)) read_directive(call);
    }

private:
    // `g[2].x` is `g_2.x`.
    std::string spelled_out(NodeId member) {
        const std::vector<NodeId> parts = tree_.children(member);
        return fmt::format("{}.{}", scope_.stage(parts.front()).name(), tree_.text(parts.back()));
    }

    Term scheduled_stage(NodeId name) {
        if (scope_.program.arrays.has_meaning(tree_.text(name)))
            names_.fail(
                name, fmt::format("'{}' is the result of an array operation, which has no schedule",
                                  tree_.text(name)));
        if (tree_.form(name) != Form::Member) return scope_.stage(name);
        const Term stage = names_.lookup(spelled_out(name));
        if (!stage || !stage.type().is_array())
            names_.fail(name, fmt::format("no array is called '{}'", spelled_out(name)),
                        names_.nearest_name(spelled_out(name)));
        return stage;
    }

    void read_directive(NodeId call) {
        const std::vector<NodeId> parts = tree_.children(call);
        directive_.name = tree_.text(parts.front());
        directive_.where = tree_.where(call);
        directive_.arguments.clear();
        const bool specializes = directive_.name == "specialize" && parts.size() == 2;
        const bool factors = directive_.name == "rfactor" && parts.size() == 3;
        for (const NodeId each : Nodes(parts).subspan(1)) {
            directive_.arguments.push_back(specializes ? names_.expression(each, Elem::Bool)
                                           : factors && each == parts.back() ? partial_results(each)
                                                                             : argument(each));
        }
        pipeline_.schedule.push_back(directive_);
        if (specializes) directive_.version = version_made_by(directive_);
    }

    Term argument(NodeId node) {
        const Form form = tree_.form(node);
        if (scope_.is_member(node)) return scope_.stage(node);
        if (form != Form::Name && form != Form::Member) return names_.expression(node, Elem::Index);
        const std::string name =
            form == Form::Name ? std::string(tree_.text(node)) : spelled_out(node);
        const Term known = names_.lookup(name);
        return known ? known : names_.context().variable(name);
    }

    // The stage that `rfactor` makes, which later lines may schedule.
    Term partial_results(NodeId name) {
        if (tree_.form(name) != Form::Name && tree_.form(name) != Form::Index)
            names_.fail(name, "expected a name for the stage of partial results");
        if (tree_.form(name) == Form::Name) scope_.require_new(name);
        const Term whole = directive_.stage;
        const Term stage = scope_.program.array_variable(
            name, scope_.claim(name), whole.type().element(), rank_of(whole) + 1);
        pipeline_.declared_at[stage] = tree_.where(name);
        names_.bind(stage.name(), stage);
        scope_.define(name, stage);
        return stage;
    }

    StageNames& scope_;
    Elaborator& names_ = scope_.names;
    const Tree& tree_ = names_.tree();
    Pipeline& pipeline_ = scope_.program.pipeline;
    Directive directive_;
};

}  // namespace

void read_schedule(StageNames& scope, NodeId block, ErrorList& errors) {
    const Tree& tree = scope.names.tree();
    for (const NodeId item : tree.children(block)) {
        switch (tree.form(item)) {
        case Form::Block: read_schedule(scope, item, errors); break;
        case Form::Schedule: errors.attempt([&] { LineReader(scope).read(item); }); break;
        default: scope.expand(item, [&](NodeId inner) { read_schedule(scope, inner, errors); });
        }
    }
}

}  // namespace pleat
