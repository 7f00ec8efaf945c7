#include "backend/statements.h"

#include "backend/atomics.h"
#include "backend/inductions.h"
#include "backend/module.h"

#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/MDBuilder.h>

#include <stdexcept>
#include <utility>

namespace pleat {

using llvm::BasicBlock;
using llvm::Value;

llvm::Function* new_function(llvm::Module& module, const llvm::Twine& name,
                             llvm::ArrayRef<llvm::Type*> parameters) {
    auto* type =
        llvm::FunctionType::get(llvm::Type::getInt32Ty(module.getContext()), parameters, false);
    llvm::Function* function =
        llvm::Function::Create(type, llvm::Function::InternalLinkage, name, module);
    function->setDoesNotThrow();
    return function;
}

FunctionEmitter::FunctionEmitter(llvm::Function* function, const ModuleFacts& facts)
    : function_(function),
      facts_(facts),
      builder_(BasicBlock::Create(function->getContext(), "", function)),
      values_(builder_, facts),
      on_failure_(new_block()) {
    IrBuilder(on_failure_).CreateRet(builder_.getInt32(1));
}

Value* FunctionEmitter::call(const char* name, llvm::Type* result,
                             llvm::ArrayRef<Value*> arguments) {
    std::vector<llvm::Type*> types;
    for (Value* each : arguments) types.push_back(each->getType());
    return builder_.CreateCall(function_->getParent()->getOrInsertFunction(
                                   name, llvm::FunctionType::get(result, types, false)),
                               arguments);
}

void FunctionEmitter::leave_unless(Value* holds, const std::function<void()>& report) {
    BasicBlock* next = new_block();
    BasicBlock* failed = report ? new_block() : on_failure_;
    builder_.CreateCondBr(holds, next, failed,
                          llvm::MDBuilder(builder_.getContext()).createLikelyBranchWeights());
    if (report) {
        builder_.SetInsertPoint(failed);
        values_.open_scope();
        report();
        values_.close_scope();
        builder_.CreateBr(on_failure_);
    }
    builder_.SetInsertPoint(next);
}

Value* FunctionEmitter::on_stack(llvm::Type* type, int64_t count) {
    BasicBlock& entry = function_->getEntryBlock();
    llvm::AllocaInst* memory =
        IrBuilder(&entry, entry.begin()).CreateAlloca(type, builder_.getInt64(count));
    if (count > 1) memory->setAlignment(llvm::Align(32));
    return memory;
}

// A struct of these values on the stack.
Value* FunctionEmitter::packed(llvm::ArrayRef<Value*> fields) {
    std::vector<llvm::Type*> types;
    for (Value* each : fields) types.push_back(each->getType());
    auto* type = llvm::StructType::get(builder_.getContext(), types);
    Value* memory = on_stack(type);
    for (unsigned i = 0; i < fields.size(); i++)
        builder_.CreateStore(fields[i], builder_.CreateStructGEP(type, memory, i));
    return memory;
}

Value* FunctionEmitter::packed_indices(Terms terms) {
    std::vector<Value*> fields;
    for (const Term each : terms) fields.push_back(values_[each]);
    return packed(fields);
}

// The cleanup runs after the body, and also on the way out if the body fails.
void FunctionEmitter::with_cleanup(Term body, const std::function<void()>& cleanup) {
    BasicBlock* outer = std::exchange(on_failure_, new_block());
    {
        const IrBuilder::InsertPointGuard guard(builder_);
        builder_.SetInsertPoint(on_failure_);
        cleanup();
        builder_.CreateBr(outer);
    }
    emit(body);
    on_failure_ = outer;
    cleanup();
}

void FunctionEmitter::emit(Term statement) {
    llvm::Type* no_result = builder_.getVoidTy();
    switch (statement.op()) {
    case Op::Block: return sequence(statement.operands());
    case Op::Let: {
        const Let let = Let::of(statement);
        Value* value = values_[let.value];
        values_.open_scope();
        values_.bind(let.variable, value);
        emit(let.body);
        return values_.close_scope();
    }
    case Op::If: return branch(statement);
    case Op::Check: return check(statement);
    case Op::For:
        return Loop::of(statement).has(Attribute::Parallel) ? parallel_loop(Loop::of(statement))
                                                            : serial_loop(Loop::of(statement));
    case Op::Allocate: return allocate(Allocate::of(statement));
    case Op::Store: return values_.store(statement);
    case Op::Extern: return extern_call(statement);
    case Op::Atomic: return atomic(body_of(statement));
    case Op::Fork: return fork(statement);
    case Op::Semaphore: return semaphore(statement);
    case Op::Acquire: {
        const auto [semaphore, permits, body] = Acquire::of(statement);
        leave_unless(builder_.CreateIsNull(call("pleat_acquire", builder_.getInt32Ty(),
                                                {job(), values_[semaphore], values_[permits]})));
        return emit(body);
    }
    case Op::Release: {
        const auto [semaphore, permits] = Release::of(statement);
        call("pleat_signal", no_result, {values_[semaphore], values_[permits]});
        return;
    }
    case Op::Prefetch: {
        const Term element = Prefetch::of(statement).element;
        if (!element.is(Op::Load) || element.type().is_vector()) return;
        builder_.CreateIntrinsic(
            llvm::Intrinsic::prefetch, {builder_.getPtrTy()},
            {values_.address(array_of(element), Load::of(element).position), builder_.getInt32(0),
             builder_.getInt32(3), builder_.getInt32(1)});
        return;
    }
    default:
        throw std::logic_error("the backend has no " + std::string(info(statement.op()).spelling));
    }
}

void FunctionEmitter::sequence(Terms statements) {
    while (!statements.empty()) {
        const std::vector<Store> woven = interleaved_stores(statements);
        const bool is_woven = !woven.empty() && facts_.alias_tags.contains(woven.front().array);
        is_woven ? values_.store_interleaved(woven) : emit(statements.front());
        statements = statements.subspan(is_woven ? woven.size() : 1);
    }
}

void FunctionEmitter::atomic(Term body) {
    if (facts_.is_lock_free) {
        for (const Term each : list_operands(Op::Block, body))
            update_atomically(builder_, values_, each);
        return;
    }
    call("pleat_lock", builder_.getVoidTy(), {job()});
    with_cleanup(body, [&] { call("pleat_unlock", builder_.getVoidTy(), {job()}); });
}

void FunctionEmitter::branch(Term statement) {
    const If choice = If::of(statement);
    Value* condition = values_[choice.condition];
    BasicBlock* after = new_block();
    const std::array arms{new_block(), is_nothing(choice.otherwise) ? after : new_block()};
    builder_.CreateCondBr(condition, arms[0], arms[1]);
    for (size_t i = 0; i < arms.size() && arms[i] != after; i++) {
        builder_.SetInsertPoint(arms[i]);
        values_.open_scope();
        emit(i == 0 ? choice.then : choice.otherwise);
        values_.close_scope();
        builder_.CreateBr(after);
    }
    builder_.SetInsertPoint(after);
}

void FunctionEmitter::check(Term statement) {
    const Term condition = Check::of(statement).condition;
    Value* holds = values_[condition];
    leave_unless(condition.type().is_vector() ? builder_.CreateAndReduce(holds) : holds, [&] {
        call("pleat_fail", builder_.getVoidTy(),
             {job(), builder_.getInt32(PLEAT_CHECK_FAILED), text(statement.name()),
              packed_indices(Check::of(statement).values)});
    });
}

void FunctionEmitter::serial_loop(const Loop& loop) {
    Value* begin = values_[loop.range.begin];
    Value* end = values_[loop.range.end];
    // LLVM's analysis of a range goes through those of the loops around it, at a steep cost. So in
    // a deep nest, some ranges are hidden from it.
    constexpr int deepest_analysed = 12;
    if (loop_depth_ % deepest_analysed == deepest_analysed - 1 && loop.body.contains(Op::For)) {
        auto* identity = llvm::InlineAsm::get(
            llvm::FunctionType::get(begin->getType(), {begin->getType()}, false), "", "=r,0",
            false);
        for (Value** each : {&begin, &end}) {
            llvm::CallInst* opaque = builder_.CreateCall(identity, *each);
            opaque->setDoesNotAccessMemory();
            *each = opaque;
        }
    }
    BasicBlock* before = builder_.GetInsertBlock();
    BasicBlock* body = new_block();
    BasicBlock* after = new_block();
    std::vector<Induction> inductions{{loop.variable, begin, builder_.getInt64(1)}};
    for (const auto& [product, factor] : multiples_of_counter(loop)) {
        Value* first = values_[substitute(product, loop.variable, loop.range.begin)];
        inductions.push_back({product, first, values_[factor]});
    }
    const LoopExit exit =
        loop.body.contains(Op::Ramp) ? cheapest_exit(builder_, inductions, end) : LoopExit{0, end};
    builder_.CreateCondBr(builder_.CreateICmpSLT(begin, end), body, after);

    builder_.SetInsertPoint(body);
    values_.open_scope(before);
    for (Induction& each : inductions) {
        each.now = builder_.CreatePHI(begin->getType(), 2, loop.variable.name());
        each.now->addIncoming(each.first, before);
        if (each.term) values_.bind(each.term, each.now);
    }
    loop_depth_++;
    emit(loop.body);
    loop_depth_--;
    values_.close_scope();
    for (Induction& each : inductions) {
        // Only the counter itself is known not to wrap.
        each.next = builder_.CreateAdd(each.now, each.step, "", false, each.term == loop.variable);
        each.now->addIncoming(each.next, builder_.GetInsertBlock());
    }
    llvm::BranchInst* latch = builder_.CreateCondBr(
        builder_.CreateICmpNE(inductions[exit.induction].next, exit.limit), body, after);
    if (loop.has(Attribute::Tail)) {
        llvm::LLVMContext& context = builder_.getContext();
        llvm::MDNode* id = llvm::MDNode::getDistinct(
            context,
            {nullptr, llvm::MDNode::get(
                          context, llvm::MDString::get(context, "llvm.loop.disable_nonforced"))});
        id->replaceOperandWith(0, id);
        latch->setMetadata(llvm::LLVMContext::MD_loop, id);
    }
    builder_.SetInsertPoint(after);
}

// A `pleat_task`, and its closure.
std::array<Value*, 2> FunctionEmitter::task_of(Term iteration, Term body) {
    std::vector<Term> captured = free_variables(body);
    std::erase(captured, iteration);
    std::vector<Value*> fields;
    std::vector<llvm::Type*> types;
    for (const Term each : captured) {
        fields.push_back(values_[each]);
        types.push_back(fields.back()->getType());
    }
    llvm::Function* task =
        new_function(*function_->getParent(), "pleat." + llvm::Twine(iteration.name()),
                     {builder_.getPtrTy(), builder_.getPtrTy(), builder_.getInt64Ty()});
    FunctionEmitter inner(task, facts_);
    auto* closure = llvm::StructType::get(builder_.getContext(), types);
    for (unsigned i = 0; i < captured.size(); i++) {
        inner.values_.bind(
            captured[i], inner.builder_.CreateLoad(
                             types[i], inner.builder_.CreateStructGEP(closure, task->getArg(1), i),
                             captured[i].name()));
    }
    inner.values_.bind(iteration, task->getArg(2));
    inner.emit(body);
    inner.finish();
    return {task, packed(fields)};
}

void FunctionEmitter::fork(Term statement) {
    const Term side = statement.context().fresh("side");
    const auto [task, closure] =
        task_of(side, if_then(eq(side, 0), Fork::of(statement).first, Fork::of(statement).second));
    leave_unless(
        builder_.CreateIsNull(call("pleat_fork", builder_.getInt32Ty(), {job(), task, closure})));
}

void FunctionEmitter::semaphore(Term statement) {
    auto* memory =
        llvm::cast<llvm::AllocaInst>(on_stack(builder_.getInt8Ty(), sizeof(pleat_semaphore)));
    memory->setAlignment(llvm::Align(alignof(pleat_semaphore)));
    call("pleat_open_semaphore", builder_.getVoidTy(),
         {memory, values_[Semaphore::of(statement).permits]});
    values_.open_scope();
    values_.bind(Semaphore::of(statement).variable, memory);
    emit(statement.last());
    values_.close_scope();
}

void FunctionEmitter::parallel_loop(const Loop& loop) {
    const auto [task, closure] = task_of(loop.variable, loop.body);
    leave_unless(builder_.CreateIsNull(
        call("pleat_parallel_for", builder_.getInt32Ty(),
             {job(), task, closure, values_[loop.range.begin], values_[loop.range.end]})));
}

void FunctionEmitter::allocate(const Allocate& allocate) {
    const Term stack = find_attribute(allocate.attributes, Attribute::Stack);
    const bool is_on_stack = stack && !stack.operand().is_constant(0);
    const int element_bytes = byte_width(allocate.array.elem());
    Value* memory = nullptr;
    if (is_on_stack) {
        memory = on_stack(builder_.getIntNTy(8 * element_bytes), stack.operand().payload());
        // So that the copies of an unrolled loop share their room.
        builder_.CreateLifetimeStart(memory);
    } else {
        memory =
            call("pleat_allocate", builder_.getPtrTy(),
                 {job(), text(allocate.array.name()), builder_.getInt64(element_bytes),
                  builder_.getInt64(allocate.extents.size()), packed_indices(allocate.extents)});
        leave_unless(builder_.CreateIsNotNull(memory));
    }
    Value* elements = builder_.getInt64(1);
    const auto count = [&](Value* change) {
        call("pleat_count_storage", builder_.getVoidTy(),
             {facts_.counter_address(builder_, allocate.array, 0), change});
    };
    if (facts_.counters != nullptr) {
        for (const Term extent : allocate.extents)
            elements = builder_.CreateMul(elements, values_[max(extent, 0)]);
        count(elements);
    }
    values_.open_scope();
    values_.bind(allocate.array, memory);
    with_cleanup(allocate.body, [&] {
        is_on_stack ? builder_.CreateLifetimeEnd(memory)
                    : call("pleat_release", builder_.getVoidTy(), {memory});
        if (facts_.counters != nullptr) count(builder_.CreateNeg(elements));
    });
    values_.close_scope();
}

// The fields are those of `pleat_window`, one window after another.
void FunctionEmitter::extern_call(Term call) {
    std::vector<Value*> fields;
    for (const Term argument : call.operands()) {
        if (argument.is(Op::FlatWindow)) {
            const auto [array, position, dimensions] = FlatWindow::of(argument);
            fields.insert(fields.end(),
                          {values_.address(array, position),
                           builder_.getInt64(dimensions.size() / 3), packed_indices(dimensions)});
        } else {
            Value* scalar =
                values_[argument.elem() == Elem::Bool ? cast(Elem::U8, argument) : argument];
            fields.insert(fields.end(), {packed({scalar}), builder_.getInt64(0),
                                         llvm::Constant::getNullValue(builder_.getPtrTy())});
        }
    }
    const std::string name(call.name());
    Value* status =
        this->call((extern_prefix + name).str().c_str(), builder_.getInt32Ty(), {packed(fields)});
    leave_unless(builder_.CreateIsNull(status), [&] {
        this->call("pleat_fail", builder_.getVoidTy(),
                   {job(), builder_.getInt32(PLEAT_EXTERN_FAILED),
                    text("the extern function '" + name + "' failed with {}"),
                    packed({builder_.CreateSExt(status, builder_.getInt64Ty())})});
    });
}

}  // namespace pleat
