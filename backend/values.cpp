#include "backend/values.h"

#include <llvm/Analysis/VectorUtils.h>

#include <algorithm>

#include "backend/wide.h"
#include "core/compile/steps.h"
#include "core/term/evaluate.h"

namespace pleat {
namespace {

using llvm::Value;

// In memory a bool is a byte.
Type stored_type(Type type) {
    return type.elem == Elem::Bool ? type.with(Elem::U8) : type;
}

// How an access reaches its lanes.
enum class Reach : uint8_t {
    Dense,
    Shuffled,  // A load of all that lies between them.
    Stepped,   // One by one, each at a position that is computed as a scalar.
    Gathered,
};

bool is_polynomial(Term node) {
    return node.is(Op::Ramp) || node.is(Op::Broadcast) || node.is(Op::Const) || node.is(Op::Add) ||
           node.is(Op::Sub) || node.is(Op::Mul);
}

Reach reach_of(Term access, const std::optional<Spread>& spread) {
    if (spread && spread->is_dense()) return Reach::Dense;
    if (!access.last().is_constant(1)) return Reach::Gathered;
    if (spread && access.is(Op::Load)) return Reach::Shuffled;
    const std::vector<Term> vectors = post_order(operand_of_sort(access, Sort::Index),
                                                 [](Term each) { return each.type().is_vector(); });
    return std::ranges::all_of(vectors, is_polynomial) ? Reach::Stepped : Reach::Gathered;
}

Term lane_along(Term position, uint64_t lane) {
    return lane_of(position, position.context().index(static_cast<int64_t>(lane)));
}

// The operands of a chain of one associative operator, which may be combined in any order.
std::vector<Term> links_of(Term term) {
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

// The term's own operator in terms of the machine's. Null if the machine has it.
Term expansion_of(Term term) {
    return is_wide(term) ? Term() : rewritten_once(step_rules("backend.operators"), term);
}

// What must have a value before the term can. An access takes its own position apart.
std::vector<Term> needs_of(Term term) {
    if (term.is(Op::Load)) {
        const std::optional<Spread> spread = spread_of(Load::of(term).position);
        switch (reach_of(term, spread)) {
        case Reach::Gathered: return {Load::of(term).position, Load::of(term).predicate};
        case Reach::Stepped: return {lane_along(Load::of(term).position, 0)};
        default: return {spread->base, Load::of(term).predicate};
        }
    }
    if (const Term expansion = expansion_of(term)) return {expansion};
    if (is_wide(term)) return {wide_operands(term).begin(), wide_operands(term).end()};
    if (associates(term.op(), term.elem())) return links_of(term);
    return {term.operands().begin(), term.operands().end()};
}

}  // namespace

Value* ArrayFacts::counter_address(IrBuilder& builder, Term array, size_t offset) const {
    return builder.CreateIntToPtr(
        builder.getInt64(reinterpret_cast<uintptr_t>(&(*counters)[array]) + offset),
        builder.getPtrTy());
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

// Likewise an address is built up from its outer summands, with a constant last, where it costs
// nothing.
ValueEmitter::Placed ValueEmitter::element(Term array, Term position) {
    llvm::Type* type = llvm_type(builder_.getContext(), stored_type(array.elem()));
    std::vector<Placed> links;
    for (const Term each : position.is(Op::Add) ? links_of(position) : std::vector{position}) {
        (*this)[each];
        links.push_back(known_.at(each));
        if (each.is(Op::Const)) links.back().scope = scopes_.size() - 1;
    }
    std::ranges::stable_sort(links, {}, &Placed::scope);
    Placed address = known_.at(array);
    for (const Placed& next : links) {
        address = place(std::max(address.scope, next.scope),
                        [&] { return builder_.CreateGEP(type, address.value, next.value); });
    }
    return address;
}

Value* ValueEmitter::address(Term array, Term position) {
    entered_++;
    Value* result = element(array, position).value;
    entered_--;
    // Forgets the reads, if this was the whole of a statement.
    (*this)[array];
    return result;
}

Value* ValueEmitter::tagged(llvm::Instruction* access, Term array) const {
    if (const auto tag = arrays_.alias_tags.find(array); tag != arrays_.alias_tags.end())
        access->setMetadata(llvm::LLVMContext::MD_tbaa, tag->second);
    return access;
}

void ValueEmitter::count(Term array, Term predicate, size_t offset) {
    if (arrays_.counters == nullptr) return;
    Value* lanes = builder_.CreateZExt(
        (*this)[predicate], llvm_type(builder_.getContext(), predicate.type().with(Elem::I64)));
    builder_.CreateAtomicRMW(llvm::AtomicRMWInst::Add,
                             arrays_.counter_address(builder_, array, offset),
                             predicate.type().is_vector() ? builder_.CreateAddReduce(lanes) : lanes,
                             llvm::Align(8), llvm::AtomicOrdering::Monotonic);
}

// Whole vectors cover the span. The last overlaps the one before it, so as not to pass the end.
Value* ValueEmitter::shuffled_load(Term array, const Spread& spread) {
    const int64_t width = std::min<int64_t>(std::ssize(spread.offsets), spread.span());
    auto* type = llvm::FixedVectorType::get(
        llvm_type(builder_.getContext(), stored_type(array.elem())), width);
    const int64_t last = spread.span() - width;
    std::vector<Value*> pieces;
    for (int64_t first = 0; first < spread.span(); first += width) {
        pieces.push_back(tagged(
            builder_.CreateAlignedLoad(type, address(array, spread.base + std::min(first, last)),
                                       llvm::Align(byte_width(array.elem()))),
            array));
    }
    const int64_t last_piece = (std::ssize(pieces) - 1) * width;
    std::vector<int> lanes;
    for (const int64_t each : spread.offsets)
        lanes.push_back(static_cast<int>(each < last_piece ? each : each - last + last_piece));
    return builder_.CreateShuffleVector(
        pieces.size() == 1 ? pieces[0] : llvm::concatenateVectors(builder_, pieces), lanes);
}

Value* ValueEmitter::load(Term load) {
    const Term array = Load::of(load).array;
    const Term position = Load::of(load).position;
    const Term predicate = Load::of(load).predicate;
    llvm::Type* type = llvm_type(builder_.getContext(), stored_type(load.type()));
    const llvm::Align align(byte_width(load.elem()));
    const std::optional<Spread> spread = spread_of(position);
    const Reach reach = reach_of(load, spread);
    Value* value = nullptr;
    count(array, predicate, offsetof(pleat_counters, loads));
    if (reach == Reach::Shuffled) {
        value = shuffled_load(array, *spread);
    } else if (reach == Reach::Stepped) {
        value = llvm::PoisonValue::get(type);
        for (uint64_t lane = 0; lane < load.type().lanes; lane++) {
            Value* from = address(array, lane_along(position, lane));
            value = builder_.CreateInsertElement(
                value,
                tagged(builder_.CreateAlignedLoad(type->getScalarType(), from, align), array),
                lane);
        }
    } else if (reach == Reach::Gathered) {
        value = tagged(
            builder_.CreateMaskedGather(type, address(array, position), align, (*this)[predicate],
                                        llvm::Constant::getNullValue(type)),
            array);
    } else if (predicate.is_constant(1)) {
        value =
            tagged(builder_.CreateAlignedLoad(type, address(array, spread->base), align), array);
    } else {
        // A scalar under a predicate is a vector of one lane.
        auto* vector = llvm::FixedVectorType::get(type->getScalarType(), load.type().lanes);
        Value* mask = builder_.CreateBitCast(
            (*this)[predicate],
            llvm::FixedVectorType::get(builder_.getInt1Ty(), load.type().lanes));
        value = builder_.CreateBitCast(
            tagged(builder_.CreateMaskedLoad(vector, address(array, spread->base), align, mask,
                                             llvm::Constant::getNullValue(vector)),
                   array),
            type);
    }
    return load.elem() == Elem::Bool
               ? builder_.CreateICmpNE(value, llvm::Constant::getNullValue(type))
               : value;
}

void ValueEmitter::store(Term store) {
    const Term array = Store::of(store).array;
    const Term position = Store::of(store).position;
    const Term predicate = Store::of(store).predicate;
    const Type stored = stored_type(Store::of(store).value.type());
    const llvm::Align align(byte_width(stored.elem));
    entered_++;
    Value* value = (*this)[Store::of(store).value];
    if (array.elem() == Elem::Bool)
        value = builder_.CreateZExt(value, llvm_type(builder_.getContext(), stored));
    const std::optional<Spread> spread = spread_of(position);
    const Reach reach = reach_of(store, spread);
    std::vector<Value*> places;
    for (uint64_t lane = 0; reach == Reach::Stepped && lane < stored.lanes; lane++)
        places.push_back(address(array, lane_along(position, lane)));
    if (places.empty())
        places.push_back(address(array, reach == Reach::Dense ? spread->base : position));
    Value* to = places[0];
    count(array, predicate, offsetof(pleat_counters, stores));
    entered_--;
    Value* mask = (*this)[predicate];
    if (reach == Reach::Stepped) {
        for (uint64_t lane = 0; lane < stored.lanes; lane++)
            tagged(builder_.CreateAlignedStore(builder_.CreateExtractElement(value, lane),
                                               places[lane], align),
                   array);
    } else if (reach == Reach::Gathered) {
        tagged(builder_.CreateMaskedScatter(value, to, align, mask), array);
    } else if (predicate.is_constant(1)) {
        tagged(builder_.CreateAlignedStore(value, to, align), array);
    } else {
        const auto as_vector = [&](Value* each) {
            return builder_.CreateBitCast(
                each, llvm::FixedVectorType::get(each->getType()->getScalarType(), stored.lanes));
        };
        tagged(builder_.CreateMaskedStore(as_vector(value), to, align, as_vector(mask)), array);
    }
}

}  // namespace pleat
