#include "rulegen/prove/statement_trial.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/rewrite/disjoint.h"
#include "core/rules/pattern.h"
#include "core/term/evaluate.h"
#include "rulegen/prove/obligation.h"

namespace pleat {
namespace {

constexpr int cells = 4;

Term assignment(Term element, Term value) {
    const Read place = Read::of(element);
    return Provide{{place.array, place.coordinates, cast(place.array.elem(), value)}}.term();
}

// Small, whatever the type.
Term digest(Term value) {
    return cast(Elem::Index, floats.has(value.elem()) || value.elem() == Elem::U64
                                 ? cast(Elem::I32, value)
                                 : value) %
           13;
}

// Fills the array with 0, 1, 2 and so on.
Term numbering(Term array, int extent) {
    Context& context = array.context();
    const Range all{context.index(0), context.index(extent)};
    std::vector<Term> counters(array.type().rank);
    Term position = all.begin;
    for (size_t d = 0; d < counters.size(); d++) {
        counters[d] = context.variable(fmt::format("cell'{}", d));
        position = d == 0 ? counters[d] : position * extent + counters[d];
    }
    return serial_loops(counters, Region(counters.size(), all),
                        assignment(read(array, counters), position));
}

}  // namespace

StatementTrial::StatementTrial(const RuleInstance& instance, const PatternVariables& variables,
                               const Thresholds& thresholds, std::minstd_rand& random,
                               std::optional<int64_t> size)
    : instance_(instance),
      variables_(variables),
      thresholds_(thresholds),
      random_(random),
      context_(instance.pattern.context()),
      memory_(context_.variable("memory", Type(Elem::Index).array(1))),
      cells_in_use_(one_in(3) ? 1 : cells),
      is_dialogue_(!size && instance.pattern.contains(task_ops) && one_in(2)),
      is_tame_(is_dialogue_ || (!size && one_in(2))),
      centre_(size),
      is_size_(size.has_value()) {
    if (!size && !is_tame_ && one_in(2)) {
        const std::vector<Scalar> values = thresholds.values_of(Elem::Index);
        centre_ = one_in(4) ? thresholds.small_sizes[below(thresholds.small_sizes.size())]
                            : values[below(values.size())].bits;
    }
    choose_names();
    for (const Term each : post_order(instance.pattern, is_statement)) choose_parts_of(each);
    for (const Term each : post_order(instance.pattern)) {
        if ((each.is(Op::Ramp) || each.is(Op::Broadcast)) && each.last().is(Op::Var))
            values_[each.last().symbol()] = context_.index(each.type().lanes);
    }
    for (const Term variable : find_all(instance.pattern, Op::Var)) {
        user_ = variable;
        if (!values_.contains(variable.symbol())) values_[variable.symbol()] = value_for(variable);
    }
    user_ = {};
    if (!free_arrays_.empty() && instance.pattern.contains(bit(Op::Read) | bit(Op::Provide)) &&
        one_in(4)) {
        last_use_of_folded_ = element(free_arrays_.back());
        free_arrays_.pop_back();
    }
    is_in_atomic_ = instance.replacement.contains(task_ops) && one_in(16);
    const bool meets_tasks = instance.pattern.contains(task_ops | bit(Op::Atomic)) ||
                             instance.replacement.contains(task_ops | bit(Op::Atomic));
    if (!size && !is_dialogue_ && one_in(meets_tasks ? 2 : 8)) other_task_ = other_task();
    if (is_dialogue_) {
        const bool talks_to_itself =
            semaphores_.size() < 2 || one_in(instance.pattern.contains(Op::Fork) ? 2 : 4);
        other_task_ = talks_to_itself ? Term() : answering_task();
    }
}

void StatementTrial::choose_names() {
    for (const auto* names : {&variables_.binders(), &variables_.fresh_binders()}) {
        for (const Term name : *names) values_[name.symbol()] = name;
    }
    for (const Term name : variables_.binders()) {
        if (name.type() == semaphore_type) {
            semaphores_.push_back(name);
        } else if (name.type().is_array()) {
            bound_arrays_.push_back(name);
        } else if (name.type().is_vector()) {
            vectors_.push_back(name);
        } else {
            counters_.push_back(name);
            outer_[name] = number(name.elem());
        }
    }
    // Two names may match one array or one semaphore.
    const auto choose = [&](Term name, std::vector<Term>& known) {
        if (values_.contains(name.symbol())) return;
        const Term other = known.empty() || !one_in(4) ? name : any_of(known);
        values_[name.symbol()] = other.type() == name.type() ? other : name;
        if (values_.at(name.symbol()) == name) known.push_back(name);
    };
    for (const Term each : post_order(instance_.pattern)) {
        if (each.is(Op::Acquire)) choose(Acquire::of(each).semaphore, semaphores_);
        if (each.is(Op::Release)) choose(Release::of(each).semaphore, semaphores_);
        if (each.is(Op::Var) && each.type().is_array()) choose(each, free_arrays_);
    }
    if (is_dialogue_ ? semaphores_.size() < 2 : !is_size_ && one_in(2))
        semaphores_.push_back(context_.variable("gate'", semaphore_type));
    for (const Term name : semaphores_) {
        if (is_dialogue_) {
            permits_.push_back({name, context_.index(below(2)), context_.index(0)});
            continue;
        }
        const Term at_first =
            one_in(4) ? context_.index(6) : context_.index(one_in(2) ? 0 : below(3));
        permits_.push_back({name, centre_ && one_in(3) ? number(Elem::Index) : at_first,
                            one_in(3) ? number(Elem::Index) : context_.index(0)});
    }
}

// Shapes and attributes, which are lists.
void StatementTrial::choose_parts_of(Term statement) {
    // The variable may end a list.
    const auto choose = [&](Term variable, const std::vector<Term>& items) {
        if (variable.is(Op::List) && variable.arity() > 0) variable = variable.last();
        if (variable.is(Op::Var) && variable.elem() == Elem::None)
            values_.try_emplace(variable.symbol(), list(context_, items));
    };
    if (statement.is(Op::For)) {
        const std::vector parallel{attribute(context_, Attribute::Parallel)};
        choose(attributes_of(statement), !is_size_ && one_in(3) ? parallel : std::vector<Term>());
        // Most faults take two iterations, which bounds drawn apart seldom give.
        const auto [begin, end] = Loop::of(statement).range;
        if (is_tame_ && begin.is(Op::Var) && end.is(Op::Var) && one_in(2)) {
            values_.try_emplace(begin.symbol(), context_.index(0));
            values_.try_emplace(end.symbol(), context_.index(2));
        }
    }
    if (!statement.is(Op::Allocate) && !statement.is(Op::Realize)) return;
    const Term shape = statement.operands()[position_of(Op::Allocate, "extents")];
    user_ = shape.is(Op::Var) ? shape : Term();
    const Term size = one_in(3) ? min(expression(), cells) : context_.index(2);
    const std::vector folded{
        attribute(context_, Attribute::Folded, {context_.index(0), context_.index(1)})};
    const bool is_region = statement.is(Op::Realize);
    std::vector<Term> bounds;
    for (int d = 0; d < array_of(statement).type().rank; d++) {
        if (is_region) bounds.push_back(context_.index(0));
        bounds.push_back(size);
    }
    choose(shape, bounds);
    choose(attributes_of(statement), is_region && one_in(3) ? folded : std::vector<Term>());
}

// Those that the guard lets the value in the making mention.
std::vector<Term> StatementTrial::usable(const std::vector<Term>& names) const {
    std::vector<Term> found = names;
    std::erase_if(found, [&](Term name) { return user_ && !variables_.may_use(user_, name); });
    return found;
}

Term StatementTrial::few() {
    return context_.index(one_in(is_dialogue_ ? 8 : (is_tame_ ? 4 : 2)) ? below(4) : 1);
}

Term StatementTrial::number(Elem elem) {
    if (elem != Elem::Index && one_in(3)) {
        const std::vector<Scalar> values = thresholds_.values_of(elem);
        return context_.constant(values[below(values.size())]);
    }
    Wide value = is_tame_ ? few().payload() - below(3) / 2 : below(5) - 1;
    if (centre_ && is_size_) value = one_in(2) ? *centre_ : below(2);
    if (centre_ && !is_size_ && !one_in(3)) value += *centre_ - 1;
    return context_.constant(*convert(Scalar::wrapped(Elem::Index, value), elem));
}

// An iteration may have a cell to itself, as a parallel loop needs.
Term StatementTrial::cell() {
    const std::vector<Term> counters = usable(counters_);
    if (counters.empty() || one_in(2))
        return read(memory_, std::array{context_.index(below(cells_in_use_))});
    Term position = digest(any_of(counters));
    if (one_in(3)) position = position + (one_in(2) ? digest(any_of(counters)) : context_.index(1));
    return read(memory_, std::array{position % cells});
}

Term StatementTrial::element(Term array) {
    std::vector<Term> coordinates(array.type().rank);
    for (Term& each : coordinates) each = context_.index(below(2));
    return read(array, coordinates);
}

Term StatementTrial::expression() {
    const std::vector<Term> counters = usable(counters_);
    if (!counters.empty() && one_in(4)) return digest(any_of(counters)) % 5;
    if ((user_ && variables_.is_pure(user_)) || !one_in(3)) return number(Elem::Index);
    if (one_in(6)) return read(memory_, std::array{context_.index(cells)});
    const std::vector<Term> arrays = usable(one_in(3) ? bound_arrays_ : free_arrays_);
    const Term found = arrays.empty() || one_in(3) ? cell() : digest(element(any_of(arrays)));
    // Stored where it was read, it is then another value.
    return (one_in(2) ? found + 1 : found) % 4;
}

Term StatementTrial::update(Term target, Term by) {
    return assignment(target, (target * 3 + by % 1009 + 1) % 1009);
}

Term StatementTrial::use_of_array(Term array) {
    const Term target = element(array);
    const Term fill = assignment(target, expression());
    const Term total = cell();
    const Term use = update(total, digest(target));
    switch (below(6)) {
    case 0: return fill;
    case 1: return use;
    // What one iteration leaves there, a later one may need.
    case 2: return block({if_then(expression() < 1, fill), use});
    case 3: return block({fill, assignment(element(array), context_.index(1)), use});
    default: return block({fill, use});
    }
}

Term StatementTrial::use_of_semaphore(Term name) {
    Term permits = few();
    // One task may then need what another gives only in a later iteration.
    if (const std::vector<Term> counters = usable(counters_); !counters.empty() && one_in(3))
        permits = (digest(any_of(counters)) + below(2)) % 2 * 2;
    return one_in(2) ? release(name, permits) : acquire(name, permits, nothing(context_));
}

Term StatementTrial::simple_statement() {
    const std::vector<Term> semaphores = usable(semaphores_);
    if (!semaphores.empty() && !is_size_ && one_in(is_tame_ ? 2 : 4))
        return use_of_semaphore(any_of(semaphores));
    if (const std::vector<Term> vectors = usable(vectors_); !vectors.empty() && one_in(2)) {
        const Term lanes = digest(any_of(vectors));
        const Term position = ramp(context_.index(0), context_.index(1), lanes.type().lanes);
        return store(memory_, position, lanes, context_.truth(true, lanes.type().lanes));
    }
    const std::vector<Term> arrays = usable(one_in(2) ? bound_arrays_ : free_arrays_);
    if (!arrays.empty() && !one_in(3)) return use_of_array(any_of(arrays));
    const Term target = cell();
    const Term amount = expression();
    switch (below(12)) {
    case 0: return check(amount < 2, "");
    case 1:
    case 2: return is_size_ ? update(target, amount) : nothing(context_);
    // These commute, as the iterations of a parallel loop need.
    case 3: return atomic(assignment(target, target + 1));
    default: return update(target, amount);
    }
}

Term StatementTrial::value_for(Term variable) {
    if (variable.elem() == Elem::None) return list(context_, Terms());
    if (is_constant_pattern(variable)) return number(variable.elem());
    if (variable.type().is_vector()) {
        const Term first = expression();
        const Term lanes = ramp(first, context_.index(below(3)), variable.type().lanes);
        return cast(variable.elem(), lanes);
    }
    if (variable.elem() == Elem::Bool) return expression() < (one_in(2) ? 1 : 2);
    if (!is_statement(variable)) {
        return variable.elem() != Elem::Index && one_in(3) ? number(variable.elem())
                                                           : cast(variable.elem(), expression());
    }
    const Term first = simple_statement();
    return one_in(4) ? block({first, simple_statement()}) : first;
}

// It works atomically, or it waits, works and answers.
Term StatementTrial::other_task() {
    const Term target = read(memory_, std::array{context_.index(below(cells_in_use_))});
    const bool reads_array = !free_arrays_.empty() && one_in(2);
    const Term work = update(
        target, reads_array ? digest(element(any_of(free_arrays_))) : context_.index(below(3)));
    const bool has_atomics =
        instance_.pattern.contains(Op::Atomic) || instance_.replacement.contains(Op::Atomic);
    if (semaphores_.empty() || one_in(has_atomics ? 2 : 6))
        return one_in(reads_array ? 2 : 8) ? work : atomic(work);
    std::vector<Term> steps;
    const Term awaited = any_of(semaphores_);
    const Term permits = few();
    if (!one_in(4)) steps.push_back(acquire(awaited, permits, nothing(context_)));
    if (one_in(2)) steps.push_back(work);
    if (!one_in(4)) {
        Term answered = any_of(semaphores_);
        if (answered == awaited) answered = any_of(semaphores_);
        steps.push_back(release(answered, few()));
    }
    if (one_in(3)) steps.push_back(release(awaited, permits));
    const Term once = block(context_, steps);
    return one_in(4) ? block({once, once}) : once;
}

// Once or twice, it takes a permit of one semaphore and gives one of another.
Term StatementTrial::answering_task() {
    const size_t first = below(semaphores_.size());
    const Term awaited = semaphores_[first];
    const Term answered =
        semaphores_[(first + 1 + below(semaphores_.size() - 1)) % semaphores_.size()];
    const Term one = context_.index(1);
    Term turn = release(answered, one);
    if (one_in(3)) turn = block({turn, release(awaited, one)});
    turn = acquire(awaited, one, turn);
    return one_in(3) ? block({turn, turn}) : turn;
}

Term StatementTrial::filled(Term term) const {
    return transform(plain(term), nullptr, [&](Term each) {
        if (const auto replaced = Substitute::match(each))
            return substitute(replaced->body, replaced->variable, replaced->value);
        if (each.is(Op::Block)) return block(context_, each.operands());
        if (each.is(Op::List) && each.arity() > 0 && each.last().is(Op::List)) {
            std::vector<Term> items(each.operands().begin(), each.operands().end() - 1);
            items.insert(items.end(), each.last().operands().begin(), each.last().operands().end());
            return list(context_, items);
        }
        return each.is(Op::Var) ? values_.at(each.symbol()) : each;
    });
}

bool StatementTrial::passes(Term guard) const {
    const auto holds = [&](Term each) { return passes(each); };
    switch (guard.op()) {
    case Op::And: return std::ranges::all_of(guard.operands(), holds);
    case Op::Or: return std::ranges::any_of(guard.operands(), holds);
    case Op::Not: return !passes(guard.operand());
    case Op::Uses: return uses(filled(Uses::of(guard).subject), filled(Uses::of(guard).variable));
    case Op::Disjoint: {
        Facts facts;
        const auto [first, second] = Disjoint::of(filled(guard));
        return are_disjoint(first, second, filled(instance_.pattern), facts);
    }
    case Op::Pure: return !filled(guard.operand()).reads_memory();
    default: {
        const Term claim = substitute(filled(guard), outer_);
        return !claim.reads_memory() && evaluate(claim, {}) == Scalar::truth(true);
    }
    }
}

// Coordinates 0 and 2 share a slot, and so do 1 and 3.
Term StatementTrial::in_folded_storage(Term body) const {
    const Term array = array_of(last_use_of_folded_);
    const Term zero = context_.index(0);
    const Term folded = attribute(context_, Attribute::Folded, {zero, context_.index(2)});
    const Term use = assignment(read(memory_, std::array{zero}), digest(last_use_of_folded_));
    return Realize{array, Region(array.type().rank, {zero, context_.index(cells)}),
                   list(context_, std::array{folded}), block({numbering(array, 2), body, use})}
        .term();
}

Term StatementTrial::statement(Term side) const {
    Term body = substitute(filled(side), outer_);
    if (is_in_atomic_ && !filled(instance_.pattern).contains(task_ops)) body = atomic(body);
    if (other_task_) body = fork_join(body, other_task_);
    if (last_use_of_folded_) body = in_folded_storage(body);
    for (const auto& [name, at_first, taken_at_last] : permits_) {
        if (!taken_at_last.is_constant(0) && uses(filled(instance_.pattern), name))
            body = block({body, acquire(name, taken_at_last, nothing(context_))});
        if (uses(body, name)) body = semaphore(name, at_first, body);
    }
    return body;
}

Pipeline StatementTrial::program(Term side) const {
    Pipeline pipeline;
    pipeline.level = Level::Loops;
    pipeline.body = statement(side);
    const Range all{context_.index(0), context_.index(cells)};
    for (const Term array : bound_arrays_) {
        if (!uses(pipeline.body, array)) continue;
        pipeline.body =
            Realize{array, Region(array.type().rank, all), list(context_, Terms()), pipeline.body}
                .term();
    }
    std::vector<Term> outputs = free_arrays_;
    outputs.push_back(memory_);
    const bool has_vectors = instance_.pattern.contains(bit(Op::Ramp) | bit(Op::Broadcast));
    for (const Term array : outputs) {
        const int extent = has_vectors && array != memory_ ? 2 * cells : cells;
        pipeline.outputs.push_back({array, std::vector(array.type().rank, context_.index(extent))});
        pipeline.body = block({numbering(array, extent), pipeline.body});
    }
    return pipeline;
}

}  // namespace pleat
