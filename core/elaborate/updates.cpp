#include "core/elaborate/updates.h"

#include <fmt/format.h>

#include "core/elaborate/statements.h"
#include "core/elaborate/undefined.h"
#include "core/elaborate/verify.h"
#include "core/syntax/forms.h"

namespace pleat {
namespace {

bool is_let(Form form) {
    return form == Form::Let || form == Form::Unpack;
}

class UpdateReader {
public:
    UpdateReader(StageNames& scope, StageExpressions& expressions)
        : scope_(scope), expressions_(expressions) {}

    // A new name alone as a coordinate ranges over that whole dimension, which the IR says with a
    // `Define` around the loops.
    void read(NodeId node) {
        const NodeId assignment = first_assignment(node);
        const LeftSide target = LeftSide::of(tree_, tree_.children(assignment).front());
        target_ = target.name;
        const Term first = stage_ = updatable(target.name);
        expressions_.owner = stage_.name();
        expressions_.updated = stage_;
        expressions_.screen(node);
        const size_t outer = scope_.depth();
        const Values coordinates = bind_plain_coordinates(target);
        const Term body = statement(node);
        scope_.unbind_to(outer);
        expressions_.updated = {};
        program_.add(target.name, Define{{coordinates, stage_, as_now_typed(body, first)}}.term());
    }

private:
    // An assignment may have given the stage a type since the term was read.
    Term as_now_typed(Term term, Term stage_then) const {
        if (stage_ == stage_then) return term;
        if (reads_retyped_part(term, stage_then, stage_))
            fail_for_type("is read before this gives it a type");
        return retyped(term, stage_then, stage_);
    }

    [[noreturn]] void fail_for_type(std::string_view problem) const {
        names_.fail(target_, fmt::format("'{}' {}", stage_.name(), problem),
                    "write the type in its first definition, as in u8(undef)");
    }

    // Such an update read only zeros from the new parts, so it needs no more than to be well typed.
    Term earlier_as_now_typed(Term definition, Term stage_then) const {
        const Term typed = retyped(definition, stage_then, stage_);
        try {
            for (const Term each : post_order(typed)) verify_node(each);
        } catch (const Error&) {
            fail_for_type("is read before this gives it a type");
        }
        return typed;
    }

    // The one statement of a block that is no `let`.
    NodeId last_of(NodeId block) const {
        const std::vector<NodeId> items = tree_.children(block);
        const auto extra =
            std::ranges::find_if(items, [&](NodeId each) { return !is_let(tree_.form(each)); });
        if (extra == items.end()) names_.fail(block, "expected an assignment in this block");
        if (*extra != items.back())
            names_.fail(*(extra + 1), "an update is loops, tests and lets around one assignment",
                        "to update several values together, make them a tuple");
        return *extra;
    }

    NodeId first_assignment(NodeId node) {
        const std::vector<NodeId> parts = tree_.children(node);
        switch (tree_.form(node)) {
        case Form::Assign:
        case Form::AddInto: return node;
        case Form::If: return first_assignment(IfSyntax::of(parts).then);
        case Form::For:
            if (const NodeId attributes = ForSyntax::of(parts).attributes;
                !tree_.children(attributes).empty())
                names_.fail(attributes, "the loops of an update have no attributes",
                            "the schedule says how they run");
            inner_names_.insert(tree_.text(parts.front()));
            return first_assignment(parts.back());
        case Form::Block:
            for (const NodeId each : parts) {
                if (!is_let(tree_.form(each))) break;
                for (const NodeId word : words_of(names_, tree_.children(each).front()))
                    inner_names_.insert(tree_.text(word));
            }
            return first_assignment(last_of(node));
        default: names_.fail(node, "expected an assignment");
        }
    }

    Term updatable(NodeId name) {
        const Term stage = scope_.stage(name);
        if (program_.pipeline.is_input(stage)) names_.fail(name, "an input cannot be assigned to");
        if (program_.arrays.top().stored.contains(stage) ||
            program_.arrays.has_meaning(stage.name()))
            names_.fail(name, "the result of an array operation cannot be assigned to",
                        "xs with [i] = v gives a changed array");
        return stage;
    }

    Values bind_plain_coordinates(const LeftSide& target) {
        for (const NodeId each : target.coordinates) {
            const bool is_run = tree_.form(each) == Form::Run;
            const NodeId word = is_run ? tree_.children(each).front() : each;
            if (tree_.form(word) != Form::Name || scope_.has_meaning(tree_.text(word)) ||
                inner_names_.contains(tree_.text(word)))
                continue;
            const size_t others = target.coordinates.size() - 1;
            if (is_run) scope_.bind_run(word, std::max(rank_of(stage_), others) - others);
            if (!is_run) scope_.bind_variable(word);
        }
        return scope_.variables();
    }

    Term statement(NodeId node) {
        const std::vector<NodeId> parts = tree_.children(node);
        const size_t outer = scope_.depth();
        Term result;
        switch (tree_.form(node)) {
        case Form::Assign:
        case Form::AddInto: return assignment(node);
        case Form::If: return branch(node);
        case Form::For: {
            const auto loop = ForSyntax::of(parts);
            const Range range = StatementReader(names_).range(loop.range);
            const Term counter = scope_.bind_variable(loop.counter);
            result = serial_loop(counter, range, statement(loop.body));
            break;
        }
        case Form::Block: result = sequence(node); break;
        default: names_.fail(node, "expected an assignment");
        }
        scope_.unbind_to(outer);
        return result;
    }

    Term sequence(NodeId block) {
        const NodeId last = last_of(block);
        std::optional<NodeId> reader;
        for (const NodeId each : tree_.children(block)) {
            if (each != last && uses(read_let(scope_, each), stage_)) reader = each;
        }
        const Term rest = statement(last);
        if (reader) require_no_loop(*reader, rest);
        return rest;
    }

    void require_no_loop(NodeId reader, Term inside) const {
        if (!inside.contains(Op::For)) return;
        names_.fail(reader,
                    fmt::format("this reads '{}' outside a loop that updates it", stage_.name()),
                    "only the innermost loop of an update may read the stage");
    }

    // With an `else`, it is one assignment of a `select`.
    Term branch(NodeId node) {
        const auto parts = IfSyntax::of(tree_, node);
        const Term tested = stage_;
        const Term condition = names_.expression(parts.condition, Elem::Bool);
        expressions_.guards.push_back(condition);
        const Term then = statement(parts.then);
        expressions_.guards.pop_back();
        const Term assigned = stage_;
        if (uses(condition, tested)) require_no_loop(parts.condition, then);
        const std::vector<NodeId> other = tree_.children(parts.otherwise);
        if (other.empty()) return if_then(as_now_typed(condition, tested), then);
        const Term otherwise = statement(other.front());
        if (then.contains(Op::For) || otherwise.contains(Op::For))
            names_.fail(other.front(), "an if with an else cannot hold a loop");
        Provide joined = unconditional(as_now_typed(then, assigned));
        const Provide second = unconditional(otherwise);
        if (joined.array != second.array || joined.coordinates != second.coordinates)
            names_.fail(other.front(), "both arms of an if assign to the same element",
                        "write two updates, or select the coordinate");
        joined.value = chosen(as_now_typed(condition, tested), joined.value, second.value);
        return conditional_store(joined);
    }

    Provide unconditional(Term statement) const {
        if (statement.is(Op::Provide)) return Provide::of(statement);
        Provide provide = unconditional(If::of(statement).then);
        provide.value = chosen(If::of(statement).condition, provide.value, {});
        return provide;
    }

    // A null `otherwise` is `undef`.
    Term chosen(Term condition, Term then, Term otherwise) const {
        Values parts(context_.parts(then.type()).size());
        for (size_t i = 0; i < parts.size(); i++) {
            const Term own = part(then, i);
            parts[i] =
                select(condition, own,
                       otherwise ? part(otherwise, i) : context_.make(Op::Undef, own.type(), {}));
        }
        return tuple(parts);
    }

    Term assignment(NodeId node) {
        const std::vector<NodeId> parts = tree_.children(node);
        const NodeId name = LeftSide::of(tree_, parts.front()).name;
        if (program_.untyped.contains(stage_) && scope_.find(name) == stage_)
            learn_types(name, parts.back());
        return StatementReader(names_).statement(node);
    }

    // A part that has only been `undef` takes the type of the first value that it is given.
    void learn_types(NodeId name, NodeId value) {
        std::map<size_t, NodeId> open = std::move(program_.untyped.extract(stage_).mapped());
        std::vector<Elem> elems = context_.parts(stage_.type().element());
        const std::vector<NodeId> written = tuple_parts(tree_, value);
        const bool is_in_parts = written.size() == elems.size();
        std::erase_if(open, [&](const auto& entry) {
            const size_t i = entry.first;
            Term given = names_.stored_value(is_in_parts ? written[i] : value, std::nullopt);
            if (!is_in_parts && context_.parts(given.type()).size() == elems.size())
                given = part(given, i);
            if (given.is(Op::Undef) || !scalars.has(given.elem())) return false;
            elems[i] = given.elem();
            return true;
        });
        const Type element = elems.size() == 1 ? Type(elems.front()) : context_.tuple_type(elems);
        const Term old =
            std::exchange(stage_, context_.variable(stage_.name(), element.array(rank_of(stage_))));
        if (old != stage_ && scope_.is_callers(old))
            fail_for_type("cannot take its type from a function that it is handed to");
        for (Term& item : program_.items) {
            if (item.is(Op::Define) && array_of(item) == old)
                item = earlier_as_now_typed(item, old);
        }
        Pipeline& pipeline = program_.pipeline;
        pipeline.declared_at[stage_] = pipeline.location_of(old);
        pipeline.updated_at[stage_] = pipeline.updated_at[old];
        if (!open.empty()) program_.untyped[stage_] = open;
        program_.top.bind(stage_.name(), stage_);
        scope_.define(name, stage_);
        expressions_.updated = stage_;
    }

    StageNames& scope_;
    StageExpressions& expressions_;
    StageProgram& program_ = scope_.program;
    Elaborator& names_ = scope_.names;
    Context& context_ = names_.context();
    const Tree& tree_ = names_.tree();
    NodeId target_{};
    Term stage_;
    std::set<std::string_view> inner_names_;  // Those of the update's loops and lets.
};

}  // namespace

LeftSide LeftSide::of(const Tree& tree, NodeId node) {
    const std::vector<NodeId> parts = tree.children(node);
    if (tree.form(node) == Form::Subscript) return {parts.front(), tree.children(parts.back())};
    if (tree.form(node) != Form::Index) return {node, {}};
    return {parts.front(), {parts.begin() + 1, parts.end()}};
}

void read_update(StageNames& scope, StageExpressions& expressions, NodeId node) {
    UpdateReader(scope, expressions).read(node);
}

Term read_let(StageNames& scope, NodeId node) {
    Elaborator& names = scope.names;
    const std::vector<NodeId> parts = names.tree().children(node);
    const Term value = scope.program.arrays.with_parts(names.expression(parts.back()));
    Values values(names.context().parts(value.type()).size());
    for (size_t i = 0; i < values.size(); i++) values[i] = part(value, i);
    const bool is_whole = words_of(names, parts.front()).size() == 1;
    for (const auto& [word, own] : taken_apart(names, parts.front(), values)) {
        if (names.tree().text(word) != "_") scope.bind_value(word, is_whole ? value : own.front());
    }
    return value;
}

}  // namespace pleat
