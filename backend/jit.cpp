#include <dlfcn.h>
#include <fmt/format.h>
#include <llvm/ExecutionEngine/Orc/LLJIT.h>

#include "backend/backend.h"
#include "backend/module.h"
#include "core/data/failure.h"

// LLVM calls these for 128-bit arithmetic. A host that links libgcc statically does not export
// them. NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming)
extern "C" {
__int128_t __divti3(__int128_t, __int128_t);
__int128_t __modti3(__int128_t, __int128_t);
__uint128_t __udivti3(__uint128_t, __uint128_t);
__uint128_t __umodti3(__uint128_t, __uint128_t);
double __floattidf(__int128_t);
float __floattisf(__int128_t);
}
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)

namespace pleat {
namespace {

namespace orc = llvm::orc;

void check(llvm::Error error) {
    if (error) throw Error("the JIT failed: " + llvm::toString(std::move(error)));
}

template <typename T>
T checked(llvm::Expected<T> result) {
    check(result.takeError());
    return std::move(*result);
}

// Finds the C library's functions as this code itself does. In a plugin, that includes libraries
// which the process as a whole does not see.
class LibraryFunctions : public orc::DefinitionGenerator {
    llvm::Error tryToGenerate(orc::LookupState& /*state*/, orc::LookupKind /*kind*/,
                              orc::JITDylib& library, orc::JITDylibLookupFlags /*flags*/,
                              const orc::SymbolLookupSet& wanted) override {
        orc::SymbolMap found;
        for (const auto& [name, flags] : wanted) {
            if (void* address = dlsym(RTLD_DEFAULT, (*name).str().c_str()))
                found[name] = {orc::ExecutorAddr::fromPtr(address), llvm::JITSymbolFlags::Exported};
        }
        return found.empty() ? llvm::Error::success()
                             : library.define(orc::absoluteSymbols(std::move(found)));
    }
};

orc::SymbolMap host_symbols(orc::LLJIT& jit, const Pipeline& pipeline, const Externs& externs) {
    orc::SymbolMap symbols;
    const auto add = [&](std::string_view name, auto* function) {
        symbols[jit.mangleAndIntern(name)] = {orc::ExecutorAddr::fromPtr(function),
                                              llvm::JITSymbolFlags::Exported};
    };
    add("__divti3", __divti3);
    add("__modti3", __modti3);
    add("__udivti3", __udivti3);
    add("__umodti3", __umodti3);
    add("__floattidf", __floattidf);
    add("__floattisf", __floattisf);
    add("pleat_fail", pleat_fail);
    add("pleat_allocate", pleat_allocate);
    add("pleat_release", pleat_release);
    add("pleat_distinct", pleat_distinct);
    add("pleat_parallel_for", pleat_parallel_for);
    add("pleat_fork", pleat_fork);
    add("pleat_open_semaphore", pleat_open_semaphore);
    add("pleat_acquire", pleat_acquire);
    add("pleat_signal", pleat_signal);
    add("pleat_lock", pleat_lock);
    add("pleat_unlock", pleat_unlock);
    add("pleat_count_storage", pleat_count_storage);
    for (const Term call : find_all(pipeline.body, Op::Extern)) {
        const auto function = externs.find(call.name());
        if (function == externs.end() || function->second == nullptr)
            throw Error(pipeline.location_of(array_of(call.last())),
                        fmt::format("the extern function '{}' was not supplied", call.name()));
        add(extern_prefix.str().append(call.name()), function->second);
    }
    return symbols;
}

}  // namespace

struct CompiledPipeline::Code {
    std::string link_errors;  // LLVM would print them.
    std::unique_ptr<orc::LLJIT> jit;
    pleat_body body = nullptr;
    TermMap<pleat_counters> counters;
};

CompiledPipeline::CompiledPipeline(Pipeline pipeline, const JitOptions& options)
    : pipeline_(std::move(pipeline)), code_(std::make_unique<Code>()) {
    llvm::LLVMContext context;
    context.setDiscardValueNames(true);
    const std::unique_ptr<llvm::TargetMachine> machine = make_machine({});
    const auto module = make_module(context, pipeline_, *machine,
                                    {.counters = options.counts ? &code_->counters : nullptr});
    optimise(*module, *machine);

    code_->jit = checked(orc::LLJITBuilder()
                             .setDataLayout(module->getDataLayout())
                             .setPlatformSetUp(orc::setUpInactivePlatform)
                             .create());
    orc::LLJIT& jit = *code_->jit;
    jit.getExecutionSession().setErrorReporter([&errors = code_->link_errors](llvm::Error error) {
        errors += llvm::toString(std::move(error)) + "; ";
    });
    jit.getMainJITDylib().addGenerator(std::make_unique<LibraryFunctions>());
    check(jit.getMainJITDylib().define(
        orc::absoluteSymbols(host_symbols(jit, pipeline_, options.externs))));
    check(jit.addObjectFile(llvm::MemoryBuffer::getMemBufferCopy(
        machine_code(*module, *machine, llvm::CodeGenFileType::ObjectFile))));
    llvm::Expected<orc::ExecutorAddr> body = jit.lookup(body_name);
    if (!body)
        throw Error("the JIT failed: " + code_->link_errors + llvm::toString(body.takeError()));
    code_->body = body->toPtr<pleat_body>();
}

CompiledPipeline::~CompiledPipeline() = default;

void CompiledPipeline::run(const Arrays& inputs, Call& call) const {
    std::vector<void*> arguments;
    for (const Term variable : argument_order(pipeline_)) {
        if (pipeline_.is_input(variable)) {
            arguments.push_back(
                const_cast<char*>(inputs.at(std::string(variable.name())).bytes().data()));
        } else {
            arguments.push_back(
                variable.type().is_array()
                    ? static_cast<void*>(call.outputs.at(argument_name(variable)).bytes().data())
                    : &call.scalars.at(variable).bits);
        }
    }
    for (auto& [array, counters] : code_->counters)
        counters.loads = counters.stores = counters.live = counters.peak = 0;
    if (pleat_call(code_->body, arguments.data()) != PLEAT_OK)
        throw failure(pipeline_, call, pleat_last_error());
}

Arrays CompiledPipeline::operator()(const Arrays& inputs) const {
    Call call = prepare_call(pipeline_, inputs);
    run(inputs, call);
    return std::move(call.outputs);
}

// A tuple counts as one element, however many parts it has.
std::map<std::string, ArrayCounts> CompiledPipeline::counts() const {
    std::map<std::string, std::vector<Term>> arrays = temporaries(pipeline_);
    for (const Term variable : argument_order(pipeline_)) {
        if (variable.type().is_array()) arrays[argument_name(variable)].push_back(variable);
    }
    std::map<std::string, ArrayCounts> all;
    for (const auto& [name, parts] : arrays) {
        ArrayCounts& counts = all[name];
        for (const Term each : parts) {
            const pleat_counters& own = code_->counters[each];
            counts = {std::max(counts.peak_elements, own.peak.load()),
                      std::max(counts.evaluations, own.stores.load()),
                      std::max(counts.loads, own.loads.load())};
        }
    }
    return all;
}

std::map<std::string, std::vector<Term>> temporaries(const Pipeline& pipeline) {
    std::map<std::string, std::vector<Term>> arrays;
    for (const Term allocation : find_all(pipeline.body, Op::Allocate)) {
        if (find_attribute(attributes_of(allocation), Attribute::Scratch)) continue;
        const Term owner = find_attribute(attributes_of(allocation), Attribute::PartOf);
        arrays[std::string((owner ? owner.operand() : array_of(allocation)).name())].push_back(
            array_of(allocation));
    }
    return arrays;
}

}  // namespace pleat
