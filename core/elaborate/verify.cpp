#include "core/elaborate/verify.h"

#include <fmt/format.h>

#include <algorithm>
#include <unordered_map>

#include "core/ir/arrays.h"
#include "core/ir/source_map.h"
#include "core/syntax/print.h"
#include "core/term/canonical.h"

namespace pleat {
namespace {

bool belongs_to(Level level, Op op) {
    const trait::Trait barred = level == Level::Arrays  ? trait::NotArrays
                                : level == Level::Loops ? trait::NotLoops
                                                        : trait::NotFlat;
    return !info(op).has(barred);
}

bool types_agree(Term node) {
    const Terms operands = node.operands();
    if (result_type(node.op(), operands, node.payload()).value_or(node.type()) != node.type())
        return false;
    if (is_arithmetic(node.op())) {
        return std::ranges::count(operands, node.last().type(), &Term::type) ==
                   std::ssize(operands) &&
               info(node.op()).operands.has(node.last().elem());
    }
    if (const auto choice = Select::match(node))
        return choice->condition.type() == node.type().with(Elem::Bool);
    if (const auto load = Load::match(node))
        return load->predicate.type() == node.type().with(Elem::Bool);
    if (const auto store = Store::match(node)) {
        const Type position = store->position.type();
        return store->value.type() == position.with(store->array.elem()) &&
               store->predicate.type() == position.with(Elem::Bool);
    }
    if (const auto let = Let::match(node)) return let->variable.type() == let->value.type();
    if (const auto provide = Provide::match(node))
        return provide->value.type() == provide->array.type().element();
    return true;
}

[[noreturn]] void refuse(const Location& where, Term node, std::string_view message) {
    const std::string text = node.elem() == Elem::None ? "" : to_string(node);
    throw Error(where,
                fmt::format("{}: {}", message,
                            text.empty() ? info(node.op()).spelling
                                         : text.substr(0, std::min<size_t>(text.find('\n'), 200))));
}

class Verifier {
public:
    explicit Verifier(const Pipeline& pipeline) : pipeline_(pipeline) {}

    void run() {
        for (const Term size : pipeline_.sizes()) bind(size);
        for (const auto* group : {&pipeline_.inputs, &pipeline_.outputs}) {
            for (const Parameter& each : *group) {
                if (pipeline_.level == Level::Flat && each.variable.elem() == Elem::Tuple)
                    fail(each.variable, "is a tuple, which flat IR has none of");
                bind(each.variable);
            }
        }
        for (const Term each : post_order(pipeline_.body)) check_node(each);
        if (pipeline_.level == Level::Arrays) check_stages();
        check_scopes(pipeline_.body);
    }

private:
    [[noreturn]] void fail(Term variable, std::string_view message, std::string hint = "") const {
        fail_in(pipeline_.location_of(variable), variable, message, std::move(hint));
    }

    [[noreturn]] static void fail_in(const Location& where, Term stage, std::string_view message,
                                     std::string hint = "") {
        throw Error(where, fmt::format("'{}' {}", stage.name(), message), std::move(hint));
    }

    // That of the first access in the node, or else of a name that it declares or uses.
    Location place_of(Term node) const {
        const std::vector<Term> inside =
            post_order(node, [&](Term each) { return each == node || !is_statement(each); });
        const Term target =
            node.is(Op::Provide) ? read(array_of(node), Provide::of(node).coordinates) : Term();
        if (pipeline_.source_map) {
            for (const auto& [element, where] : pipeline_.source_map->accesses) {
                if (target ? element == target : std::ranges::count(inside, element) > 0)
                    return where;
            }
        }
        const auto named = std::ranges::find_if(
            inside, [&](Term each) { return pipeline_.declared_at.contains(each); });
        return named == inside.end() ? pipeline_.where : pipeline_.location_of(*named);
    }

    void require(bool holds, Term node, std::string_view message) const {
        if (!holds) refuse(place_of(node), node, message);
    }

    void check_attribute(Term node, Term attribute) const {
        const auto in_range = [&](int64_t least, int64_t most) {
            const Term first = attribute.operands().front();
            return first.is(Op::Const) && first.payload() >= least && first.payload() <= most;
        };
        switch (kind_of(attribute)) {
        case Attribute::Vectorized:
            return require(in_range(1, max_lanes), node,
                           fmt::format("a vector has 1 to {} lanes", max_lanes));
        case Attribute::Unrolled:
            return require(in_range(1, max_unrolled), node,
                           fmt::format("a loop is unrolled 1 to {} times", max_unrolled));
        case Attribute::Stack:
            return require(in_range(0, 1 << 20), node,
                           "the size on the stack is not a small constant");
        case Attribute::Fold:
        case Attribute::FoldBackward:
        case Attribute::Folded:
            return require(
                node.is(Op::Realize) && in_range(0, array_of(node).type().rank - 1) &&
                    !Folding::of(attribute).factor.reads_memory(),
                node,
                "a fold needs one of the array's dimensions, and a factor that reads no memory");
        case Attribute::Async:
            return require(node.is(Op::Realize), node, "only a realization can be async");
        case Attribute::Ring:
            return require(node.is(Op::Realize) && !attribute.operand().reads_memory() &&
                               find_attribute(attributes_of(node), Attribute::Hoisted),
                           node,
                           "a ring needs a hoisted realization, and a size that reads no memory");
        default: return;
        }
    }

    void check_node(Term node) const {
        if (!belongs_to(pipeline_.level, node.op())) {
            require(false, node,
                    fmt::format("this has no place at the {} level", name_of(pipeline_.level)));
        }
        require(!node.type().is_vector() || pipeline_.level == Level::Flat, node,
                "only flat IR has vectors; use the vectorize directive");
        verify_node(node, pipeline_.where);
        for (size_t i = 0; i < node.arity(); i++) {
            const bool may_be_undefined =
                node.is(Op::Tuple) ||
                (node.is(Op::Provide) && i == position_of(Op::Provide, "value"));
            const bool is_undefined =
                node[i].is(Op::Undef) || (node[i].is(Op::Tuple) && node[i].contains(Op::Undef));
            require(!is_undefined || may_be_undefined, node,
                    "undef can only be a whole part of an update's value");
        }
        if (const Term attributes = attributes_of(node)) {
            for (const Term each : attributes.operands()) check_attribute(node, each);
        }
        if (node.is(Op::Provide) || node.is(Op::Store))
            require(!pipeline_.is_input(array_of(node)), node, "an input cannot be assigned to");
        if (node.is(Op::Atomic))
            require(!node.contains(task_ops), node, "an atomic statement cannot fork or wait");
        if (const auto let = Let::match(node))
            require(scalars.has(let->value.elem()), node, "a let names one value");
        if (const auto produce = Produce::match(node))
            require(std::ssize(produce->region) == produce->array.type().rank, node,
                    "the region has the wrong rank");
        if (const Term element = node.is(Op::Prefetch) ? Prefetch::of(node).element : Term())
            require(element.is(Op::Read) || element.is(Op::Part) || element.is(Op::Load), node,
                    "only an element can be prefetched");
        if (node.is(Op::Window))
            require(array_of(node).elem() != Elem::Tuple, array_of(node),
                    "an extern function cannot be handed a tuple");
        if (node.is(Op::FlatWindow))
            require(
                FlatWindow::of(node).dimensions.size() % 3 == 0, node,
                "a window has a position, then a minimum, extent and stride for each dimension");
        if (node.is(Op::Extern)) {
            for (const Term each : node.operands()) {
                require(each.elem() != Elem::Tuple && !each.type().is_vector(), node,
                        "an extern function takes scalars and regions of arrays");
            }
            const bool has_target = node.arity() > 0 && node.last().elem() == Elem::None &&
                                    !pipeline_.is_input(array_of(node.last()));
            require(has_target || pipeline_.level == Level::Arrays, node,
                    "the last argument is the region to fill");
        }
    }

    void check_stages() const {
        TermSet already_read;
        TermSet externs;
        TermMap<size_t> updates;
        for (const Term item : list_operands(Op::Block, pipeline_.body)) {
            if (!item.is(Op::Define)) {
                for (const Term each : find_all(item, Op::Read))
                    already_read.insert(array_of(each));
                continue;
            }
            const Define define = Define::of(item);
            if (define.value.is(Op::Extern)) check_extern(define);
            if (define.value.is(Op::Extern)) externs.insert(define.array);
            if (define.is_update()) {
                const Location where =
                    pipeline_.location_of_definition(define.array, ++updates[define.array]);
                if (externs.contains(define.array))
                    fail_in(where, define.array, "is an extern stage, which cannot be updated");
                if (already_read.contains(define.array))
                    fail_in(where, define.array, "is updated after another stage has read it",
                            "move the update up, or update a copy");
                check_update(define, where);
            }
            for (const Term variable : free_variables(define.value)) {
                if (variable != define.array) already_read.insert(variable);
            }
        }
    }

    void check_extern(const Define& define) const {
        if (define.array.elem() == Elem::Tuple)
            fail(define.array, "is an extern stage, which cannot be a tuple");
        for (const Term argument : define.value.operands()) {
            const bool varies = std::ranges::any_of(
                define.coordinates, [&](Term each) { return uses(argument, each); });
            if (argument.reads_memory() || (varies && !argument.is(Op::Window))) {
                fail(define.array,
                     "hands its function an argument that reads an array, or a scalar that depends "
                     "on a coordinate");
            }
        }
    }

    // Each value of a plain coordinate must have a slice of the stage to itself.
    static void check_update(const Define& update, const Location& where) {
        for (Term step = update.value; !step.is(Op::Provide);) {
            const std::optional<If> test = If::match(step);
            if (!step.is(Op::For) && !(test && is_nothing(test->otherwise)))
                fail_in(where, update.array,
                        "has an update that is no longer loops and tests around one assignment");
            step = test ? test->then : body_of(step);
        }
        const Provide provide = update.provide();
        for (const Term loop : find_all(update.value, Op::For)) {
            const Range range = Loop::of(loop).range;
            if (uses(range.begin, update.array) || uses(range.end, update.array))
                fail_in(where, update.array, "is read in the range of its own update");
        }
        for (const Term variable : update.coordinates) {
            const size_t d = provide.dimension_of(variable);
            for (const Term each : find_all(update.value, Op::Read)) {
                if (array_of(each) != update.array || coordinates_of(each)[d] == variable) continue;
                fail_in(
                    where, update.array,
                    fmt::format("is updated for every {}, so it can only read itself at that same "
                                "{}, not at {}",
                                variable.name(), variable.name(), expression_text(each)),
                    "to go through a range in order, write: for r in a..b { ... }");
            }
        }
    }

    void bind(Term variable) {
        if (!scope_.try_emplace(variable.symbol(), Binding{variable, has_ended_.size()}).second)
            fail(variable, "is bound again inside its own scope");
        has_ended_.push_back(false);
    }

    void unbind(Symbol name) {
        has_ended_[scope_.at(name).number] = true;
        scope_.erase(name);
    }

    // Scopes nest, so an expression stays in scope for as long as its newest variable does.
    void check_expression_scopes(Term expression) {
        const auto is_unchecked = [&](Term each) {
            if (!each.contains(Op::Var)) return false;
            const auto found = newest_binding_.find(each);
            return found == newest_binding_.end() || has_ended_[found->second];
        };
        for (const Term each : post_order(expression, is_unchecked)) {
            size_t newest = 0;
            if (each.is(Op::Var)) {
                const auto found = scope_.find(each.symbol());
                if (found == scope_.end() || found->second.variable != each)
                    fail(each, "is used outside its scope");
                newest = found->second.number;
            }
            for (const Term operand : each.operands()) {
                if (operand.contains(Op::Var))
                    newest = std::max(newest, newest_binding_.at(operand));
            }
            newest_binding_[each] = newest;
        }
    }

    // A mention of an array repeats its sizes, and a binder may name a size that it binds itself.
    void check_array_scopes(Term term) {
        const size_t outer = array_scope_.size();
        if (term.is(Op::Bind)) check_array_scopes(Bind::of(term).value);
        for (const Term binder : names_made_by(term)) {
            bind(variable_of(binder));
            array_scope_.push_back(variable_of(binder).symbol());
        }
        for (const Term operand : term.operands().first(term.is(Op::Bind) ? 1 : term.arity())) {
            operand.contains(Op::Lambda) ? check_array_scopes(operand) : check_scopes(operand);
        }
        for (; (term.is(Op::Lambda) || term.is(Op::Body)) && array_scope_.size() > outer;
             array_scope_.pop_back())
            unbind(array_scope_.back());
    }

    void check_scopes(Term term) {
        if (is_array_op(term.op())) return check_array_scopes(term);
        if (!is_statement(term)) return check_expression_scopes(term);
        const Terms variables = bound_variables(term);
        const Terms outside =
            binds(term.op()) ? term.operands().subspan(1, term.arity() - 2) : term.operands();
        if (term.is(Op::Define) && pipeline_.parameter(array_of(term)) == nullptr &&
            !Define::of(term).is_update())
            bind(array_of(term));
        for (const Term operand : outside) check_scopes(operand);
        if (!binds(term.op())) return;
        for (const Term variable : variables) bind(variable);
        check_scopes(term.last());
        for (const Term variable : variables) unbind(variable.symbol());
    }

    const Pipeline& pipeline_;
    struct Binding {
        Term variable;
        size_t number;
    };
    std::unordered_map<Symbol, Binding> scope_;
    std::vector<bool> has_ended_;  // By the number of a binding.
    TermMap<size_t> newest_binding_;
    std::vector<Symbol> array_scope_;
};

}  // namespace

void verify_node(Term node, const Location& where) {
    if (const std::string_view name = misfit_operand(node); !name.empty())
        refuse(where, node, fmt::format("the operand '{}' has the wrong type", name));
    if (!types_agree(node)) refuse(where, node, "the types do not agree");
}

void verify(const Pipeline& pipeline) {
    Verifier(pipeline).run();
}

}  // namespace pleat
