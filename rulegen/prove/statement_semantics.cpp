#include "rulegen/prove/statement_semantics.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "core/rules/pattern.h"
#include "rulegen/prove/lanes.h"
#include "rulegen/prove/obligation.h"
#include "rulegen/prove/readings.h"

namespace pleat {
namespace {

bool is_storage(Term statement) {
    return statement.is(Op::Allocate) || statement.is(Op::Realize);
}

bool is_scalar(Term name) {
    return scalars.has(name.elem()) && !name.type().is_array();
}

// A list, or a variable for one.
Term shape_of_storage(Term storage) {
    return storage.operands()[position_of(Op::Allocate, "extents")];
}

// The two arms of a branch never both run, so they may use the same numbers.
Term numbered(Term statement, std::map<Symbol, int64_t>& made) {
    if (const auto branch = If::match(statement)) {
        std::map<Symbol, int64_t> elsewhere = made;
        const Term then = numbered(branch->then, made);
        const Term otherwise = numbered(branch->otherwise, elsewhere);
        for (const auto& [name, count] : elsewhere) made[name] = std::max(made[name], count);
        return if_then(branch->condition, then, otherwise);
    }
    const bool makes = is_storage(statement) || statement.is(Op::Semaphore);
    const int64_t payload =
        makes ? made[bound_variables(statement).front().symbol()]++ : statement.payload();
    std::vector<Term> operands;
    operands.reserve(statement.arity());
    for (const Term each : statement.operands())
        operands.push_back(is_statement(each) ? numbered(each, made) : each);
    return statement.context().make(statement.op(), statement.type(), operands, payload);
}

}  // namespace

StatementSemantics::StatementSemantics(const PatternVariables& variables, StateTheory& states,
                                       Context& context)
    : variables_(variables), states_(states), context_(context) {
    for (const auto* names : {&variables.binders(), &variables.fresh_binders()}) {
        for (const Term name : *names) {
            outermost_.values[name.symbol()] = context.variable(
                name.symbol(),
                is_scalar(name) && !name.type().is_vector() ? name.elem() : Elem::Index);
        }
    }
}

Term StatementSemantics::with_binders_numbered(Term side) {
    std::map<Symbol, int64_t> made;
    return numbered(side, made);
}

std::vector<Term> StatementSemantics::dependencies(Term variable, Role role,
                                                   const Scope& scope) const {
    std::vector<Term> arguments;
    for (const Term binder : variables_.binders()) {
        const bool is_expression = role == Role::Expression || role == Role::PureExpression;
        const bool fits =
            role == Role::Statement ||
            (is_scalar(binder)          ? is_expression
             : binder.type().is_array() ? role == Role::Expression || role == Role::Array
                                        : role == Role::Semaphore);
        if (fits && variables_.may_use(variable, binder))
            arguments.push_back(scope.values.at(binder.symbol()));
    }
    return arguments;
}

Term StatementSemantics::value_of_variable(Term variable, Elem elem, State& state,
                                           const Scope& scope) {
    if (const auto bound = scope.values.find(variable.symbol()); bound != scope.values.end())
        return bound->second;
    if (is_constant_pattern(variable)) return variable;
    if (variables_.is_pure(variable))
        return states_.call(variable.name(), elem,
                            dependencies(variable, Role::PureExpression, scope));
    keep_promise_of_checked(state, variable, Role::Expression, scope);
    return states_.observe(state, variable.name(), elem,
                           dependencies(variable, Role::Expression, scope),
                           spared_by(variable, scope));
}

Term StatementSemantics::value_of_vector(Term variable, State& state, const Scope& scope) {
    if (scope.lanes.contains(variable.symbol())) return scope.lanes.at(variable.symbol());
    if (is_constant_pattern(variable)) return context_.variable(variable.symbol(), variable.elem());
    return lane_of_number(value_of_variable(variable, Elem::Index, state, scope), states_.lane(),
                          variable.elem());
}

// Empty unless it names one element, and the same in every state.
std::optional<Spared> StatementSemantics::as_spared(Term access, const Scope& scope) {
    State unused(context_.index(1));
    const auto is_pure = [&](Term each) { return variables_.is_pure(each); };
    if (const auto load = Load::match(access);
        load && is_pure(load->position) && !access.type().is_vector())
        return Spared{flat_place(load->array, load->position, unused, scope), access.elem()};
    if (const auto read = Read::match(access);
        read && std::ranges::all_of(read->coordinates, is_pure))
        return Spared{place(read->array, read->coordinates, unused, scope), access.elem()};
    return std::nullopt;
}

std::vector<Spared> StatementSemantics::spared_by(Term variable, const Scope& scope) {
    std::vector<Spared> spared;
    for (const Term other : variables_.disjoint_from(variable)) {
        if (const std::optional<Spared> element = as_spared(other, scope))
            spared.push_back(*element);
    }
    return spared;
}

void StatementSemantics::keep_what_is_spared(const Compound& loop, Term state) {
    const std::vector<Term> workers = workers_in(loop.statement);
    if (workers.empty()) return;
    for (const Term other : variables_.disjoint_from(workers.front())) {
        const auto spares = [&](Term each) { return variables_.are_disjoint(each, other); };
        if (is_statement(other) || !std::ranges::all_of(workers, spares)) continue;
        if (other.is(Op::Var)) {
            states_.assume_unchanged(other.name(),
                                     dependencies(other, Role::Expression, loop.scope), loop.before,
                                     state);
        } else if (const std::optional<Spared> element = as_spared(other, loop.scope)) {
            states_.assume_unchanged(*element, loop.before, state);
        }
    }
}

// A name that the pattern does not bind may still match one that it does.
Term StatementSemantics::identity(Term name, const Scope& scope) {
    if (scope.values.contains(name.symbol())) return scope.values.at(name.symbol());
    return states_.call(
        name.name(), Elem::Index,
        dependencies(name, name.type().is_array() ? Role::Array : Role::Semaphore, scope));
}

// Each array or semaphore that a run makes is another, and it does not matter when it is made.
Term StatementSemantics::new_identity(Term binder, std::vector<Term> arguments,
                                      const Scope& scope) {
    const Term name = bound_variables(binder).front();
    arguments.insert(arguments.end(), scope.counters.begin(), scope.counters.end());
    return states_.call(fmt::format("{} {} {} {}", info(binder.op()).spelling, name.name(),
                                    name_of(name.elem()), binder.payload()),
                        Elem::Index, arguments);
}

// An array is where it starts, so two may overlap in any way.
Place StatementSemantics::flat_place(Term array, Term position, State& state, const Scope& scope) {
    const auto named = position.is(Op::Position) ? Read::match(position.operand()) : std::nullopt;
    if (named && named->array == array) return place(array, named->coordinates, state, scope);
    const Term element = identity(array, scope) + value(position, state, scope);
    return {element, element};
}

Place StatementSemantics::place(Term array, Terms coordinates, State& state, const Scope& scope) {
    Term element = identity(array, scope);
    for (const Term each : values(coordinates, state, scope))
        element = states_.call("the row", Elem::Index, {element}) + each;
    return {element, states_.call("the slot", Elem::Index, {element})};
}

// Outside `checked`, a pass guards the access. Inside, it is a promise that nothing need.
void StatementSemantics::keep_promise_of_checked(State& state, Place place, const Scope& scope) {
    if (scope.is_checked)
        states_.undefined_unless(state, states_.call("in bounds", Elem::Bool, {place.element}));
}

void StatementSemantics::keep_promise_of_checked(State& state, Term variable, Role role,
                                                 const Scope& scope) {
    if (!scope.is_checked) return;
    std::vector<Term> arguments = dependencies(variable, role, scope);
    arguments.push_back(states_.number(state));
    states_.undefined_unless(
        state, states_.call(fmt::format("{} in bounds", variable.name()), Elem::Bool, arguments));
}

Term StatementSemantics::value(Term expression, State& state, const Scope& scope) {
    TermMap<Term> known;
    return value_of_part(plain(expression), state, scope, known);
}

Term StatementSemantics::value_of_part(Term part, State& state, const Scope& scope,
                                       TermMap<Term>& known) {
    if (const auto found = known.find(part); found != known.end()) return found->second;
    const auto inner = [&](Term each) { return value_of_part(each, state, scope, known); };
    Term result;
    if (part.is(Op::Var)) {
        result = part.type().is_array()    ? part
                 : part.type().is_vector() ? value_of_vector(part, state, scope)
                                           : value_of_variable(part, part.elem(), state, scope);
    } else if (const auto load = Load::match(part)) {
        const Place source = flat_place(load->array, load->position, state, scope);
        const Term when = inner(load->predicate);
        result = states_.load(state, source, part.elem(), when);
    } else if (const auto read = Read::match(part); read && !is_unknown_call(part)) {
        const Place source = place(read->array, read->coordinates, state, scope);
        keep_promise_of_checked(state, source, scope);
        result = states_.load(state, source, part.elem(), context_.truth(true));
    } else if (part.is(Op::Position)) {
        const Read element = Read::of(part.operand());
        result = states_.call("the position", Elem::Index,
                              {place(element.array, element.coordinates, state, scope).element});
    } else if (const auto same = Broadcast::match(part)) {
        result = inner(same->value);
    } else if (const auto steps = Ramp::match(part)) {
        const Term base = inner(steps->base);
        result = base + inner(steps->stride) * cast(part.elem(), states_.lane());
    } else {
        std::vector<Term> operands(part.arity());
        std::ranges::transform(part.operands(), operands.begin(), inner);
        result = context_.make(part.op(), part.elem(), operands, part.payload());
    }
    return known[part] = result;
}

std::vector<Term> StatementSemantics::values(Terms expressions, State& state, const Scope& scope) {
    std::vector<Term> all;
    all.reserve(expressions.size());
    for (const Term each : expressions) all.push_back(value(each, state, scope));
    return all;
}

Term StatementSemantics::list_value(Term list, State& state, const Scope& scope) {
    if (list.is(Op::Var)) return value_of_variable(list, Elem::Index, state, scope);
    return states_.call("the list", Elem::Index, values(list.operands(), state, scope));
}

Term StatementSemantics::promises_independence(Term loop_attributes) {
    Term any = context_.truth(false);
    for (const Term each : list_operands(Op::List, loop_attributes)) {
        if (each.is(Op::Var)) {
            any = either(any, states_.call(each.name(), Elem::Bool, {}));
        } else if (kind_of(each) == Attribute::Parallel || kind_of(each) == Attribute::Vectorized) {
            return context_.truth(true);
        }
    }
    return any;
}

// Only those of a realization hold expressions, and these read no memory.
Term StatementSemantics::attributes_value(Term storage, const Scope& scope) {
    const std::function<Term(Term)> number = [&](Term each) {
        if (each.is(Op::Var) && each.elem() == Elem::None) {
            return states_.call(each.name(), Elem::Index,
                                storage.is(Op::Realize)
                                    ? dependencies(each, Role::PureExpression, scope)
                                    : std::vector<Term>());
        }
        State unused(context_.index(1));
        if (each.elem() != Elem::None) return value(each, unused, scope);
        std::vector<Term> items(each.arity());
        std::ranges::transform(each.operands(), items.begin(), number);
        return states_.call(
            each.is(Op::List) ? "the list" : fmt::format("attribute {}", info(kind_of(each)).name),
            Elem::Index, items);
    };
    // Any array may be on the heap, so that is no promise.
    return number(without_written(attributes_of(storage), Attribute::Heap));
}

Scope StatementSemantics::inside_binder(Term statement, State& state, Scope scope) {
    const Term name = bound_variables(statement).front();
    Term bound;
    if (is_storage(statement)) {
        const Term shape = list_value(shape_of_storage(statement), state, scope);
        const Term attributes = attributes_value(statement, scope);
        states_.undefined_unless(
            state, states_.call(fmt::format("room for {}", name_of(name.elem())), Elem::Bool,
                                {shape, attributes}));
        bound = new_identity(statement, {shape, attributes}, scope);
    } else if (const auto made = Semaphore::match(statement)) {
        bound = new_identity(statement, {max(value(made->permits, state, scope), 0)}, scope);
    } else if (const Let named = Let::of(statement);
               statement.is(Op::Let) || variables_.is_pure(named.value)) {
        bound = value(named.value, state, scope);
    } else {
        // A substituted read is made anew at each use, in states that no term names.
        const bool is_unused = named.body.is(Op::Var) && !variables_.may_use(named.body, name);
        states_.undefined_unless(state, context_.truth(is_unused));
        bound = states_.unknown("varying", name.elem());
    }
    scope.lanes.erase(name.symbol());
    if (name.type().is_vector())
        bound = states_.number_of_vector(scope.lanes[name.symbol()] = bound);
    scope.values[name.symbol()] = bound;
    return scope;
}

// It commutes with a statement that it is disjoint from, and leaves such an expression as it was.
State StatementSemantics::run_variable(Term variable, State state, const Scope& scope) {
    keep_promise_of_checked(state, variable, Role::Statement, scope);
    const auto step = [&](Term statement, const State& before) {
        return states_.after(before, statement.name(),
                             dependencies(statement, Role::Statement, scope),
                             spared_by(statement, scope));
    };
    State next = step(variable, state);
    for (const Term other : variables_.disjoint_from(variable)) {
        if (is_statement(other)) {
            const Term in_turn = states_.number(step(other, next));
            states_.assume(eq(in_turn, states_.number(step(variable, step(other, state)))));
        } else if (other.is(Op::Var)) {
            const Term before = states_.number(state);
            states_.assume_unchanged(other.name(), dependencies(other, Role::Expression, scope),
                                     before, states_.number(next));
        }
    }
    return next;
}

State StatementSemantics::run_access(Term statement, State state, const Scope& scope) {
    if (statement.is(Op::Provide)) {
        const Provide provide = Provide::of(statement);
        const Place target = place(provide.array, provide.coordinates, state, scope);
        const Term stored = value(provide.value, state, scope);
        keep_promise_of_checked(state, target, scope);
        states_.store(state, target, stored, context_.truth(true));
        return state;
    }
    const Store store = Store::of(statement);
    const Place target = flat_place(store.array, store.position, state, scope);
    const Term stored = value(store.value, state, scope);
    const Term when = value(store.predicate, state, scope);
    states_.store(state, target, stored, when);
    return state;
}

// The element need not exist, but what names it is computed.
State StatementSemantics::run_prefetch(Term element, State state, const Scope& scope) {
    if (element.is(Op::Var)) {
        states_.observe(state, fmt::format("the place of {}", element.name()), Elem::Index,
                        dependencies(element, Role::Expression, scope), {});
    } else if (const auto load = Load::match(element)) {
        values(std::array{load->position, load->predicate}, state, scope);
    } else {
        values(element.is(Op::Read) ? coordinates_of(element) : Terms(&element, 1), state, scope);
    }
    return state;
}

State StatementSemantics::run_compound(Term statement, State state, const Scope& scope,
                                       std::vector<Compound>& compounds) {
    Compound compound{statement, scope, {}, {}};
    if (statement.is(Op::For)) {
        const Loop loop = Loop::of(statement);
        compound.range = {value(loop.range.begin, state, scope),
                          value(loop.range.end, state, scope)};
        compound.is_parallel = promises_independence(loop.attributes);
    }
    compound.before = states_.number(state);
    compound.after = select(0 < compound.before, states_.unknown("after"), compound.before);
    compounds.push_back(compound);
    return State(compound.after);
}

// A pass may ask for another region, so the body has to do the same whatever its names stand for.
State StatementSemantics::run_produce(Term statement, State state, Scope scope,
                                      std::vector<Compound>& compounds) {
    const Produce produce = Produce::of(statement);
    std::vector<Term> arguments = values(list(context_, produce.region).operands(), state, scope);
    arguments.push_back(identity(produce.array, scope));
    state = states_.after(state, "a produce", arguments);
    int64_t position = 0;
    for (const Term name : bound_variables(statement)) {
        scope.values[name.symbol()] =
            states_.call("the region", Elem::Index, {state.history, context_.index(position++)});
    }
    return states_.after(run(produce.body, state, scope, compounds), "its end", arguments);
}

State StatementSemantics::run(Term statement, State state, const Scope& scope,
                              std::vector<Compound>& compounds) {
    switch (statement.op()) {
    case Op::Var: return run_variable(statement, state, scope);
    case Op::Block:
        for (const Term each : statement.operands()) state = run(each, state, scope, compounds);
        return state;
    case Op::If: {
        const If branch = If::of(statement);
        const Term condition = value(branch.condition, state, scope);
        const State then = run(branch.then, state, scope, compounds);
        return states_.choice(condition, then, run(branch.otherwise, state, scope, compounds));
    }
    case Op::Check: {
        const Term condition = value(Check::of(statement).condition, state, scope);
        states_.fail_unless(state, states_.in_every_lane(condition));
        return state;
    }
    case Op::Let:
    case Op::Substitute:
    case Op::Allocate:
    case Op::Realize:
    case Op::Semaphore: {
        const Scope inner = inside_binder(statement, state, scope);
        return run(body_of(statement), state, inner, compounds);
    }
    case Op::Acquire: {
        const Acquire wait = Acquire::of(statement);
        const Term permits = value(wait.permits, state, scope);
        states_.acquire(state, identity(wait.semaphore, scope), permits);
        return run(wait.body, state, scope, compounds);
    }
    case Op::Release: {
        const Release gift = Release::of(statement);
        const Term permits = value(gift.permits, state, scope);
        states_.release(state, identity(gift.semaphore, scope), permits);
        return state;
    }
    case Op::Checked: {
        Scope inner = scope;
        inner.is_checked = true;
        return run(body_of(statement), state, inner, compounds);
    }
    case Op::Atomic:
        if (!scope.is_atomic) return run_compound(statement, state, scope, compounds);
        [[fallthrough]];
    case Op::Consume: return run(body_of(statement), state, scope, compounds);
    case Op::For:
    case Op::Fork: return run_compound(statement, state, scope, compounds);
    case Op::Prefetch: return run_prefetch(statement.operand(), state, scope);
    case Op::Produce: return run_produce(statement, state, scope, compounds);
    case Op::Store:
    case Op::Provide: return run_access(statement, state, scope);
    default: return State(states_.unknown("effect"));
    }
}

}  // namespace pleat
