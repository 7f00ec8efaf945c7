#include "backend/values.h"

#include <algorithm>

#include "backend/wide.h"
#include "core/compile/steps.h"

namespace pleat {

using llvm::Value;

// The operands of a chain of one associative operator, which may be combined in any order.
std::vector<Term> ValueEmitter::links_of(Term term) {
    std::vector<Term> links;
    Term rest = term;
    do {
        links.insert(links.end(), rest.operands().rbegin(), rest.operands().rend() - 1);
        rest = rest.operands().front();
    } while (rest.is(term.op()) && !is_wide(rest) && links.size() < 16);
    links.push_back(rest);
    std::ranges::reverse(links);
    return links;
}

void ValueEmitter::open_scope(llvm::BasicBlock* before_loop) {
    scopes_.push_back({before_loop, {}});
}

void ValueEmitter::close_scope() {
    for (const Term each : scopes_.back().known) known_.erase(each);
    scopes_.pop_back();
}

// The scope just outside the first loop that is inside the given one.
size_t ValueEmitter::home_of(size_t scope) const {
    while (scope + 1 < scopes_.size() && scopes_[scope + 1].before_loop == nullptr) scope++;
    return scope;
}

void ValueEmitter::remember(Term term, Placed placed) {
    known_[term] = placed;
    (term.reads_memory() ? read_ : scopes_[home_of(placed.scope)].known).push_back(term);
}

ValueEmitter::Placed ValueEmitter::place(size_t scope, const std::function<Value*()>& emit) {
    const size_t home = home_of(scope);
    if (home + 1 == scopes_.size()) return {emit(), scope};
    const IrBuilder::InsertPointGuard guard(builder_);
    builder_.SetInsertPoint(scopes_[home + 1].before_loop->getTerminator());
    return {emit(), scope};
}

// The term's own operator in terms of the machine's. Null if the machine has it.
Term ValueEmitter::expansion_of(Term term) const {
    if (is_wide(term)) return {};
    const Term expansion = rewritten_once(step_rules("backend.operators"), term);
    return expansion || !facts_.is_x86 || !term.type().is_vector()
               ? expansion
               : rewritten_once(step_rules("backend.x86_vectors"), term);
}

// What must have a value before the term can.
std::vector<Term> ValueEmitter::needs_of(Term term) const {
    if (term.is(Op::Load)) return needs_of_load(term);
    if (const Term expansion = expansion_of(term)) return {expansion};
    if (is_wide(term)) return {wide_operands(term).begin(), wide_operands(term).end()};
    if (associates(term.op(), term.elem())) return links_of(term);
    return {term.operands().begin(), term.operands().end()};
}

Value* ValueEmitter::operator[](Term expression) {
    entered_++;
    for (std::vector<Term> open{expression}; !open.empty();) {
        const Term term = open.back();
        const size_t before = open.size();
        if (!known_.contains(term)) {
            for (const Term each : needs_of(term)) {
                if (!known_.contains(each)) open.push_back(each);
            }
            std::reverse(open.begin() + static_cast<ptrdiff_t>(before), open.end());
            if (open.size() == before) remember(term, computed(term));
        }
        if (open.size() == before) open.pop_back();
    }
    Value* result = known_.at(expression).value;
    if (--entered_ == 0) {
        for (const Term each : std::exchange(read_, {})) known_.erase(each);
        spans_read_.clear();
    }
    return result;
}

ValueEmitter::Placed ValueEmitter::computed(Term term) {
    if (term.is(Op::Const)) return {llvm_constant(builder_.getContext(), term), 0};
    if (term.is(Op::Load)) return {load(term), scopes_.size() - 1};
    if (const Term expansion = expansion_of(term)) return known_.at(expansion);
    const bool wide = is_wide(term);
    if (!wide && associates(term.op(), term.elem())) return chain(term);
    std::vector<Value*> operands;
    size_t scope = 0;
    for (const Term each : wide ? wide_operands(term) : term.operands()) {
        operands.push_back(known_.at(each).value);
        scope = std::max(scope, known_.at(each).scope);
    }
    return place(scope,
                 [&] { return (wide ? emit_wide : emit_operator)(builder_, term, operands); });
}

// Outer operands are combined first, so that the partial result leaves the inner loops.
ValueEmitter::Placed ValueEmitter::chain(Term term) {
    std::vector<Placed> links;
    for (const Term each : links_of(term)) links.push_back(known_.at(each));
    std::ranges::stable_sort(links, {}, &Placed::scope);
    Placed total = links[0];
    for (const Placed& next : std::span(links).subspan(1)) {
        total = place(next.scope, [&] {
            return emit_operator(builder_, term, {total.value, next.value});
        });
    }
    return total;
}

}  // namespace pleat
