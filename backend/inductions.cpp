#include "backend/inductions.h"

#include <algorithm>

#include "core/term/traverse.h"

namespace pleat {
namespace {

constexpr size_t most_inductions = 4;

}  // namespace

std::vector<Multiple> multiples_of_counter(const Loop& loop) {
    if (loop.body.contains(Op::For) || !loop.body.contains(Op::Ramp)) return {};
    std::vector<Term> changing{loop.variable};
    for (const Term each : find_all(loop.body, Op::Let)) changing.push_back(Let::of(each).variable);
    const auto is_fixed = [&](Term term) {
        return !term.reads_memory() && !term.contains(Op::IndexWide) &&
               std::ranges::none_of(changing, [&](Term each) { return uses(term, each); });
    };
    const auto counts = [&](Term term) {
        return term == loop.variable ||
               (term.is(Op::Add) && term.left() == loop.variable && term.right().is(Op::Const));
    };
    std::vector<Multiple> all;
    for (const Term each : find_all(loop.body, Op::Mul)) {
        if (counts(each.left()) && is_fixed(each.right())) all.push_back({each, each.right()});
        if (counts(each.right()) && is_fixed(each.left())) all.push_back({each, each.left()});
    }
    // With more, their registers would cost more than the products.
    if (all.size() > most_inductions) all.resize(most_inductions);
    return all;
}

LoopExit cheapest_exit(IrBuilder& builder, std::vector<Induction>& inductions, llvm::Value* end) {
    llvm::Value* count = builder.CreateSub(end, inductions.front().first);
    // One that steps by a vector is needed anyway. Frozen, its limit is compared as it is.
    for (size_t i = 1; i < inductions.size(); i++) {
        auto* step = llvm::dyn_cast<llvm::ConstantInt>(inductions[i].step);
        if (step == nullptr || step->getSExtValue() < 2 || step->getSExtValue() > max_lanes)
            continue;
        // A limit that wrapped would end the loop early. This many iterations take years.
        llvm::Value* most = builder.getInt64(UINT64_MAX / step->getZExtValue());
        count = builder.CreateBinaryIntrinsic(llvm::Intrinsic::umin, count, most);
        return {i, builder.CreateFreeze(
                       builder.CreateAdd(inductions[i].first, builder.CreateMul(count, step)))};
    }
    inductions.push_back({{}, count, llvm::ConstantInt::getSigned(count->getType(), -1)});
    return {inductions.size() - 1, builder.getInt64(0)};
}

}  // namespace pleat
