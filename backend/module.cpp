#include "backend/module.h"

#include <fmt/format.h>
#include <llvm/IR/MDBuilder.h>
#include <llvm/IR/Verifier.h>

#include <set>

#include "backend/atomics.h"
#include "backend/statements.h"
#include "core/ir/strides.h"
#include "core/support/c_names.h"

namespace pleat {
namespace {

using llvm::Value;

bool starts_tasks(Term statement) {
    const auto is_parallel = [](Term each) { return !Loop::of(each).is_serial(); };
    return statement.contains(Op::Fork) ||
           std::ranges::any_of(find_all(statement, Op::For), is_parallel);
}

// Arrays are distinct unless marked otherwise. A type of its own for each tells LLVM so.
ModuleFacts module_facts(llvm::LLVMContext& context, const Pipeline& pipeline) {
    std::vector<Term> arrays = argument_order(pipeline);
    ModuleFacts facts;
    facts.is_lock_free = !pipeline.body.contains(Op::Atomic) || is_lock_free(pipeline.body);
    for (const Term each : find_all(pipeline.body, Op::Allocate)) {
        const Allocate allocate = Allocate::of(each);
        arrays.push_back(allocate.array);
        const Term stack = find_attribute(allocate.attributes, Attribute::Stack);
        // Another version of the loops may have the same array on the heap.
        const auto note_size = [&](TermMap<int64_t>& sizes, bool counts) {
            int64_t& least = sizes.try_emplace(allocate.array, INT64_MAX).first->second;
            least = std::min(least, stack && counts ? stack.operand().payload() : 0);
        };
        note_size(facts.private_sizes, !starts_tasks(allocate.body));
        note_size(facts.register_sizes, !!find_attribute(allocate.attributes, Attribute::Scratch));
    }
    const std::set<std::string_view> aliased = aliased_arrays(pipeline.body);
    llvm::MDBuilder metadata(context);
    llvm::MDNode* root = metadata.createTBAARoot("pleat");
    for (const Term array : arrays) {
        if (aliased.contains(array.name())) continue;
        llvm::MDNode* type = metadata.createTBAAScalarTypeNode(array.name(), root);
        facts.alias_tags[array] = metadata.createTBAAStructTagNode(type, type, 0);
    }
    return facts;
}

// From its first element to its last. The sizes have not been checked yet.
Value* byte_size(FunctionEmitter& emitter, const Pipeline& pipeline, const Parameter& parameter) {
    IrBuilder& builder = emitter.builder();
    Value* elements = builder.getInt64(1);
    for (const Term size : parameter.shape)
        elements = builder.CreateMul(elements, emitter.values()[max(size, 0)]);
    if (const std::vector<Term> strides = given_strides(pipeline, parameter.variable);
        !strides.empty()) {
        Value* span = emitter.values()[parameter.shape.back()];
        for (size_t d = 0; d < strides.size(); d++) {
            Value* steps =
                builder.CreateSub(emitter.values()[parameter.shape[d]], builder.getInt64(1));
            span = builder.CreateAdd(span, builder.CreateMul(steps, emitter.values()[strides[d]]));
        }
        elements = builder.CreateSelect(builder.CreateIsNull(elements), elements, span);
    }
    return builder.CreateMul(elements, builder.getInt64(byte_width(parameter.variable.elem())));
}

llvm::Function* emit_body(llvm::Module& module, const Pipeline& pipeline,
                          const ModuleFacts& facts) {
    llvm::Type* pointer = llvm::PointerType::get(module.getContext(), 0);
    llvm::Function* function = new_function(module, body_name, {pointer, pointer});
    FunctionEmitter emitter(function, facts);
    IrBuilder& builder = emitter.builder();
    const std::vector<Term> arguments = argument_order(pipeline);
    for (size_t i = 0; i < arguments.size(); i++) {
        Value* value =
            builder.CreateLoad(pointer, builder.CreateConstGEP1_64(pointer, function->getArg(1), i),
                               arguments[i].name());
        if (arguments[i].type() == Elem::Bool) {
            value = builder.CreateIsNotNull(builder.CreateLoad(builder.getInt8Ty(), value));
        } else if (!arguments[i].type().is_array()) {
            value = builder.CreateLoad(llvm_type(module.getContext(), arguments[i].type()), value);
        }
        emitter.values().bind(arguments[i], value);
    }
    for (const Parameter& input : pipeline.inputs) {
        if (!input.variable.type().is_array()) continue;
        for (const Parameter& output : pipeline.outputs) {
            Value* distinct = emitter.call(
                "pleat_distinct", pointer,
                {emitter.job(), emitter.text(input.variable.name()),
                 emitter.values()[input.variable], byte_size(emitter, pipeline, input),
                 emitter.values()[output.variable], byte_size(emitter, pipeline, output)});
            emitter.leave_unless(builder.CreateIsNotNull(distinct));
            emitter.values().bind(input.variable, distinct);
        }
    }
    emitter.emit(pipeline.body);
    emitter.finish();
    return function;
}

// The linker knows an extern function by its own name alone.
void name_externs_plainly(llvm::Module& module, const Pipeline& pipeline) {
    for (const Term call : find_all(pipeline.body, Op::Extern)) {
        const std::string name(call.name());
        llvm::Function* function = module.getFunction((extern_prefix + name).str());
        if (function == nullptr) continue;
        if (is_c_library_symbol(name) || module.getFunction(name) != nullptr)
            throw Error(pipeline.location_of(array_of(call.last())),
                        fmt::format("the extern function '{}' has the name of a function of the C "
                                    "library or the runtime",
                                    name));
        function->setName(name);
    }
}

void emit_c_entry(llvm::Module& module, const Pipeline& pipeline, llvm::Function* body) {
    llvm::LLVMContext& context = module.getContext();
    llvm::Type* pointer = llvm::PointerType::get(context, 0);
    const std::vector<Term> arguments = argument_order(pipeline);
    std::vector<llvm::Type*> types;
    types.reserve(arguments.size());
    for (const Term each : arguments)
        types.push_back(
            each.type().is_array()
                ? pointer
                : llvm_type(context, each.elem() == Elem::Bool ? Elem::U8 : each.elem()));
    name_externs_plainly(module, pipeline);
    if (module.getFunction(pipeline.name) != nullptr)
        throw Error(pipeline.where,
                    fmt::format("the pipeline has the name of a function that it calls, '{}'",
                                pipeline.name));
    llvm::Function* entry = new_function(module, pipeline.name, types);
    entry->setLinkage(llvm::Function::ExternalLinkage);
    IrBuilder builder(llvm::BasicBlock::Create(context, "", entry));
    Value* table = builder.CreateAlloca(pointer, builder.getInt64(arguments.size()));
    for (unsigned i = 0; i < arguments.size(); i++) {
        Value* address = arguments[i].type().is_array() ? static_cast<Value*>(entry->getArg(i))
                                                        : builder.CreateAlloca(types[i]);
        if (address != entry->getArg(i)) builder.CreateStore(entry->getArg(i), address);
        builder.CreateStore(address, builder.CreateConstGEP1_64(pointer, table, i));
    }
    builder.CreateRet(builder.CreateCall(
        module.getOrInsertFunction("pleat_call", builder.getInt32Ty(), pointer, pointer),
        {body, table}));
}

}  // namespace

std::vector<Term> argument_order(const Pipeline& pipeline) {
    std::vector<Term> order;
    for (const Parameter& input : pipeline.inputs) order.push_back(input.variable);
    for (const Term size : pipeline.sizes()) order.push_back(size);
    for (const Parameter& output : pipeline.outputs) order.push_back(output.variable);
    return order;
}

std::unique_ptr<llvm::Module> make_module(llvm::LLVMContext& context, const Pipeline& pipeline,
                                          const llvm::TargetMachine& machine,
                                          const ModuleOptions& options) {
    if (pipeline.level != Level::Flat) throw std::logic_error("the backend takes flat IR");
    auto module = std::make_unique<llvm::Module>(pipeline.name, context);
    module->setDataLayout(machine.createDataLayout());
    module->setTargetTriple(machine.getTargetTriple().str());
    ModuleFacts facts = module_facts(context, pipeline);
    facts.is_x86 = machine.getTargetTriple().isX86();
    facts.counters = options.counters;
    llvm::Function* body = emit_body(*module, pipeline, facts);
    options.has_c_entry ? emit_c_entry(*module, pipeline, body)
                        : body->setLinkage(llvm::Function::ExternalLinkage);
    // Nothing is thrown through this code, but debuggers and profilers unwind it.
    for (llvm::Function& each : *module) {
        if (!each.isDeclaration()) each.setUWTableKind(llvm::UWTableKind::Async);
    }
    std::string faults;
    llvm::raw_string_ostream stream(faults);
    if (llvm::verifyModule(*module, &stream))
        throw std::logic_error("the backend made an invalid module: " + faults);
    return module;
}

}  // namespace pleat
