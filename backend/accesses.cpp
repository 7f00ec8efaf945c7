// The part of `ValueEmitter` that loads and stores.
#include <fmt/format.h>
#include <llvm/Analysis/VectorUtils.h>

#include <algorithm>
#include <bit>

#include "backend/values.h"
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
    Masked,    // A gather or scatter under a predicate.
};

// Whether it is cheaper to compute each lane as a scalar than to take the vector apart.
bool is_computed_by_lanes(Term node) {
    if (!node.type().is_vector()) return false;
    if (node.is(Op::Cast))
        return node.elem() == Elem::Index && sized_ints.has(node.operand().elem());
    return node.elem() == Elem::Index &&
           (node.is(Op::Ramp) || node.is(Op::Broadcast) || node.is(Op::Const) || node.is(Op::Add) ||
            node.is(Op::Sub) || node.is(Op::Mul));
}

// The scalars and whole vectors from which the lanes of a position are computed.
std::vector<Term> ingredients_of(Term position) {
    if (!is_computed_by_lanes(position)) return {position};
    std::vector<Term> all;
    for (const Term node : post_order(position, is_computed_by_lanes))
        std::ranges::remove_copy_if(node.operands(), std::back_inserter(all), is_computed_by_lanes);
    return all;
}

Reach reach_of(Term access, const std::optional<Spread>& spread) {
    if (spread && spread->is_dense()) return Reach::Dense;
    if (!access.last().is_constant(1)) return Reach::Masked;
    return spread && access.is(Op::Load) ? Reach::Shuffled : Reach::Stepped;
}

// Empty unless the array has a size in the table, and all the lanes are plainly inside it.
std::optional<int64_t> constant_start(const TermMap<int64_t>& sizes, Term array,
                                      const Spread& spread) {
    const auto size = sizes.find(array);
    if (size == sizes.end() || size->second == 0) return std::nullopt;
    const Term base = collected(spread.base);
    const bool is_inside =
        base.is(Op::Const) && base.payload() >= 0 && base.payload() <= size->second - spread.span();
    return is_inside ? std::optional(base.payload()) : std::nullopt;
}

Value* joined(IrBuilder& builder, llvm::ArrayRef<Value*> pieces) {
    return pieces.size() == 1 ? pieces.front() : llvm::concatenateVectors(builder, pieces);
}

// Parts that are all shuffles of one vector make one shuffle of it, which LLVM would not find.
Value* interleaved(IrBuilder& builder, llvm::ArrayRef<Value*> parts) {
    const unsigned lanes = llvm::cast<llvm::FixedVectorType>(parts[0]->getType())->getNumElements();
    llvm::SmallVector<int, 16> mask = llvm::createInterleaveMask(lanes, parts.size());
    std::vector<llvm::ShuffleVectorInst*> shuffles;
    for (Value* each : parts) {
        auto* shuffle = shuffles.emplace_back(llvm::dyn_cast<llvm::ShuffleVectorInst>(each));
        if (shuffle == nullptr ||
            !llvm::equal(shuffle->operand_values(), shuffles[0]->operand_values()))
            return builder.CreateShuffleVector(joined(builder, parts), mask);
    }
    for (int& each : mask) each = shuffles[each / lanes]->getMaskValue(each % lanes);
    return builder.CreateShuffleVector(shuffles[0]->getOperand(0), shuffles[0]->getOperand(1),
                                       mask);
}

}  // namespace

Value* ModuleFacts::counter_address(IrBuilder& builder, Term array, size_t offset) const {
    return builder.CreateIntToPtr(
        builder.getInt64(reinterpret_cast<uintptr_t>(&(*counters)[array]) + offset),
        builder.getPtrTy());
}

// It takes its own position apart.
std::vector<Term> ValueEmitter::needs_of_load(Term load) {
    const std::optional<Spread> spread = spread_of(Load::of(load).position);
    switch (reach_of(load, spread)) {
    case Reach::Masked: return {Load::of(load).position, Load::of(load).predicate};
    case Reach::Stepped: return ingredients_of(Load::of(load).position);
    default: return {spread->base, Load::of(load).predicate};
    }
}

// An address is built up from its outer summands, with a constant last, where it costs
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
    if (const auto tag = facts_.alias_tags.find(array); tag != facts_.alias_tags.end())
        access->setMetadata(llvm::LLVMContext::MD_tbaa, tag->second);
    return access;
}

void ValueEmitter::count(Term array, Term predicate, size_t offset) {
    if (facts_.counters == nullptr) return;
    Value* lanes = builder_.CreateZExt(
        (*this)[predicate], llvm_type(builder_.getContext(), predicate.type().with(Elem::I64)));
    builder_.CreateAtomicRMW(llvm::AtomicRMWInst::Add,
                             facts_.counter_address(builder_, array, offset),
                             predicate.type().is_vector() ? builder_.CreateAddReduce(lanes) : lanes,
                             llvm::Align(8), llvm::AtomicOrdering::Monotonic);
}

Term ValueEmitter::extracted(Term vector, int lane) {
    Value* whole = (*this)[vector];
    const size_t number = taken_apart_.try_emplace(whole, taken_apart_.size()).first->second;
    const Term name =
        vector.context().variable(fmt::format("lane'{}'{}", number, lane), vector.elem());
    if (!known_.contains(name))
        remember(name, place(known_.at(vector).scope,
                             [&] { return builder_.CreateExtractElement(whole, lane); }));
    return name;
}

Term ValueEmitter::in_lane(Term vector, int lane) {
    if (!is_computed_by_lanes(vector)) return extracted(vector, lane);
    TermMap<Term> scalars;
    for (const Term node : post_order(vector, is_computed_by_lanes)) {
        if (node.is(Op::Ramp) || node.is(Op::Broadcast) || node.is(Op::Const)) {
            scalars[node] = lane_of(node, node.context().index(lane));
            continue;
        }
        std::vector<Term> operands;
        for (const Term each : node.operands())
            operands.push_back(is_computed_by_lanes(each) ? scalars.at(each)
                                                          : extracted(each, lane));
        scalars[node] = node.context().make(node.op(), Elem::Index, operands);
    }
    return scalars.at(vector);
}

// Accesses that data moves together, such as those of an interpolation, share their lanes' offsets.
std::vector<Value*> ValueEmitter::lane_addresses(Term array, Term position) {
    Context& context = position.context();
    const auto [uniform, constant, varying] = summands_of(position);
    std::vector<Value*> addresses(position.type().lanes);
    for (int lane = 0; lane < position.type().lanes; lane++) {
        Term total = uniform ? uniform : context.index(0);
        if (varying) total = total + in_lane(varying, lane);
        if (constant) {
            const std::optional<Scalar> offset = evaluate(constant, {}, lane);
            total = total + (offset ? context.constant(*offset) : in_lane(constant, lane));
        }
        addresses[lane] = address(array, total);
    }
    return addresses;
}

// A scratch array is loaded only in aligned vectors, so that each becomes a register of its own,
// and this a plain shuffle of those. Null for any other array, and for a load of just one of them.
Value* ValueEmitter::shuffled_registers(Term array, const Spread& spread) {
    const int64_t width = std::ssize(spread.offsets);
    const int64_t start = constant_start(facts_.register_sizes, array, spread).value_or(-1);
    if (start < 0 || facts_.register_sizes.at(array) % width != 0 ||
        (spread.is_dense() && start % width == 0))
        return nullptr;
    auto* type = llvm::FixedVectorType::get(
        llvm_type(builder_.getContext(), stored_type(array.elem())), width);
    std::vector<Value*> pieces;
    for (int64_t first = start - start % width; first < start + spread.span(); first += width)
        pieces.push_back(
            tagged(builder_.CreateAlignedLoad(type, address(array, like(spread.base, first)),
                                              llvm::Align(byte_width(array.elem()))),
                   array));
    std::vector<int> lanes(spread.offsets.begin(), spread.offsets.end());
    for (int& each : lanes) each += static_cast<int>(start % width);
    return builder_.CreateShuffleVector(joined(builder_, pieces), lanes);
}

// Whole vectors cover the span. The last overlaps the one before it, so as not to pass the end.
Value* ValueEmitter::shuffled_load(Term load, const Spread& spread) {
    const Term array = Load::of(load).array;
    const auto [lead, length] = spans_.of(load).value_or(SharedSpans::Span{0, spread.span()});
    const int64_t width = std::min<int64_t>(std::ssize(spread.offsets), length);
    auto* type = llvm::FixedVectorType::get(
        llvm_type(builder_.getContext(), stored_type(array.elem())), width);
    const int64_t last = length - width;
    const Term start = collected(spread.base - lead);
    Context& context = array.context();
    Value*& whole = spans_read_[list(
        context, std::array{array, start, context.index(length), context.index(width)})];
    if (whole == nullptr) {
        std::vector<Value*> pieces;
        for (int64_t first = 0; first < length; first += width)
            pieces.push_back(tagged(
                builder_.CreateAlignedLoad(type,
                                           address(array, collected(start + std::min(first, last))),
                                           llvm::Align(byte_width(array.elem()))),
                array));
        whole = joined(builder_, pieces);
    }
    const int64_t last_piece = (length - 1) / width * width;
    std::vector<int> lanes;
    for (const int64_t offset : spread.offsets) {
        const int64_t each = offset + lead;
        lanes.push_back(static_cast<int>(each < last_piece ? each : each - last + last_piece));
    }
    return builder_.CreateShuffleVector(whole, lanes);
}

// LLVM 19 pads other numbers of lanes with undefined addresses, and may then make an instruction
// that an x86 refuses. So each piece has a power of two.
Value* ValueEmitter::masked_gather(Term array, Value* addresses, Value* mask) {
    const unsigned lanes = llvm::cast<llvm::FixedVectorType>(mask->getType())->getNumElements();
    std::vector<Value*> pieces;
    for (unsigned first = 0; first < lanes; first += std::bit_floor(lanes - first)) {
        const auto part = llvm::createSequentialMask(first, std::bit_floor(lanes - first), 0);
        auto* type = llvm::FixedVectorType::get(
            llvm_type(builder_.getContext(), stored_type(array.elem())), part.size());
        pieces.push_back(
            tagged(builder_.CreateMaskedGather(type, builder_.CreateShuffleVector(addresses, part),
                                               llvm::Align(byte_width(array.elem())),
                                               builder_.CreateShuffleVector(mask, part),
                                               llvm::Constant::getNullValue(type)),
                   array));
    }
    Value* whole = pieces.back();
    for (auto each = pieces.rbegin() + 1; each != pieces.rend(); ++each)
        whole = llvm::concatenateVectors(builder_, {*each, whole});
    return whole;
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
    if (Value* held =
            predicate.is_constant(1) && spread ? shuffled_registers(array, *spread) : nullptr) {
        value = held;
    } else if (reach == Reach::Shuffled) {
        value = shuffled_load(load, *spread);
    } else if (reach == Reach::Stepped) {
        value = llvm::PoisonValue::get(type);
        uint64_t lane = 0;
        for (Value* from : lane_addresses(array, position)) {
            value = builder_.CreateInsertElement(
                value,
                tagged(builder_.CreateAlignedLoad(type->getScalarType(), from, align), array),
                lane++);
        }
    } else if (reach == Reach::Masked) {
        value = masked_gather(array, address(array, position), (*this)[predicate]);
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

Value* ValueEmitter::stored_value(const Store& store) {
    count(store.array, store.predicate, offsetof(pleat_counters, stores));
    return builder_.CreateZExtOrBitCast(
        (*this)[store.value], llvm_type(builder_.getContext(), stored_type(store.value.type())));
}

// Since none reads what another writes, they also share their loads.
void ValueEmitter::store_interleaved(const std::vector<Store>& stores) {
    const Store& first = stores.front();
    entered_++;
    std::vector<Value*> parts;
    parts.reserve(stores.size());
    std::vector<Term> values;
    std::ranges::transform(stores, std::back_inserter(values), &Store::value);
    spans_ = SharedSpans(values);
    for (const Store& each : stores) parts.push_back(stored_value(each));
    spans_ = {};
    entered_--;
    Value* woven = interleaved(builder_, parts);
    tagged(builder_.CreateAlignedStore(woven, address(first.array, Ramp::of(first.position).base),
                                       llvm::Align(byte_width(first.array.elem()))),
           first.array);
}

void ValueEmitter::store(Term store) {
    const Term array = Store::of(store).array;
    const Term position = Store::of(store).position;
    const Term predicate = Store::of(store).predicate;
    const Type stored = stored_type(Store::of(store).value.type());
    const llvm::Align align(byte_width(stored.elem));
    entered_++;
    if (stored.is_vector()) spans_ = SharedSpans(std::array{Store::of(store).value});
    Value* value = stored_value(Store::of(store));
    spans_ = {};
    const std::optional<Spread> spread = spread_of(position);
    const Reach reach = reach_of(store, spread);
    const std::vector<Value*> places =
        reach == Reach::Stepped
            ? lane_addresses(array, position)
            : std::vector{address(array, reach == Reach::Dense ? spread->base : position)};
    Value* to = places.front();
    entered_--;
    Value* mask = (*this)[predicate];
    if (reach == Reach::Stepped) {
        for (uint64_t lane = 0; lane < stored.lanes; lane++)
            tagged(builder_.CreateAlignedStore(builder_.CreateExtractElement(value, lane),
                                               places[lane], align),
                   array);
    } else if (reach == Reach::Masked) {
        tagged(builder_.CreateMaskedScatter(value, to, align, mask), array);
    } else if (predicate.is_constant(1)) {
        tagged(builder_.CreateAlignedStore(value, to, align), array);
    } else if (constant_start(facts_.private_sizes, array, *spread)) {
        // Unlike a masked store, this lets LLVM keep the elements in a register.
        Value* old = tagged(builder_.CreateAlignedLoad(value->getType(), to, align), array);
        tagged(builder_.CreateAlignedStore(builder_.CreateSelect(mask, value, old), to, align),
               array);
    } else {
        const auto as_vector = [&](Value* each) {
            return builder_.CreateBitCast(
                each, llvm::FixedVectorType::get(each->getType()->getScalarType(), stored.lanes));
        };
        tagged(builder_.CreateMaskedStore(as_vector(value), to, align, as_vector(mask)), array);
    }
}

}  // namespace pleat
