// From a triple, a processor and its features to LLVM's machine.
#include <fmt/format.h>
#include <llvm/MC/MCSubtargetInfo.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Support/TargetSelect.h>
#include <llvm/TargetParser/Host.h>
#include <llvm/TargetParser/SubtargetFeature.h>

#include <mutex>

#include "backend/module.h"

namespace pleat {
namespace {

struct Processor {
    std::string name;
    llvm::SubtargetFeatures features;
};

bool is_supported(const llvm::Triple& triple) {
    const bool has_short_pointers =
        triple.isX32() || triple.isOSNaCl() || triple.getEnvironment() == llvm::Triple::GNUILP32;
    if (!triple.isArch64Bit() || !triple.isLittleEndian() || has_short_pointers) return false;
    if (triple.isRISCV()) return triple.isOSBinFormatELF();
    if (!triple.isX86() && !triple.isAArch64()) return false;
    if (triple.isOSBinFormatCOFF()) return triple.isOSWindows() || triple.isUEFI();
    return triple.isOSBinFormatELF() || triple.isOSBinFormatMachO();
}

// What compiled code and its calling convention take for granted.
const char* needed_features(const llvm::Triple& triple) {
    if (triple.isRISCV()) return "+64bit,+m,+a,+f,+d,-e";
    return triple.isX86() ? "+64bit,+64bit-mode,+sse2,-32bit-mode,-16bit-mode,-soft-float"
                          : "+neon";
}

Processor this_processor() {
    Processor processor{llvm::sys::getHostCPUName().str(), llvm::SubtargetFeatures()};
    for (const auto& feature : llvm::sys::getHostCPUFeatures())
        processor.features.AddFeature(feature.first(), feature.second);
    return processor;
}

template <typename Rows>
void require_known(const std::string& name, const Rows& rows, std::string_view kind,
                   const llvm::Triple& triple) {
    std::vector<std::string> names;
    names.reserve(rows.size());
    for (const auto& row : rows) names.emplace_back(row.Key);
    if (std::ranges::count(names, name) == 0)
        throw Error({}, fmt::format("{} has no {} '{}'", triple.getArchName().str(), kind, name),
                    suggestion(name, names));
}

// LLVM only prints a line for a name that it does not know, and stops the process for a processor
// that lacks what it needs, so both are found out here.
Processor processor_named(const std::string& text, const llvm::Target& backend,
                          const llvm::Triple& triple) {
    Processor processor{"", llvm::SubtargetFeatures(triple.isRISCV() ? "+m,+a,+f,+d,+c" : "")};
    if (text.empty()) return processor;
    const auto subtarget = [&](const std::string& name, const std::string& features) {
        return std::unique_ptr<llvm::MCSubtargetInfo>(
            backend.createMCSubtargetInfo(triple.str(), name, features));
    };
    const auto baseline = subtarget("", "");
    llvm::SmallVector<llvm::StringRef> words;
    llvm::StringRef(text).split(words, ',');
    if (words.front() != "native") {
        processor.name = words.front();
        require_known(processor.name, baseline->getAllProcessorDescriptions(), "processor", triple);
    } else if (triple.getArch() == llvm::Triple(llvm::sys::getProcessTriple()).getArch()) {
        processor = this_processor();
    } else {
        throw Error(fmt::format("this machine is no {}", triple.getArchName().str()));
    }
    for (const llvm::StringRef word : llvm::drop_begin(words)) {
        if (!word.starts_with("+") && !word.starts_with("-"))
            throw Error(fmt::format("write the feature '{0}' as +{0} or -{0}", word.str()));
        require_known(word.drop_front().str(), baseline->getAllProcessorFeatures(), "feature",
                      triple);
        processor.features.AddFeature(word);
    }
    if (!subtarget(processor.name, processor.features.getString())
             ->checkFeatures(needed_features(triple)))
        throw Error({}, fmt::format("cannot make code for the processor '{}'", text),
                    fmt::format("compiled code needs {}", needed_features(triple)));
    return processor;
}

}  // namespace

std::unique_ptr<llvm::TargetMachine> make_machine(const Target& target) {
    static std::once_flag registered;
    std::call_once(registered, [] {
        llvm::InitializeAllTargetInfos();
        llvm::InitializeAllTargets();
        llvm::InitializeAllTargetMCs();
        llvm::InitializeAllAsmPrinters();
    });
    const llvm::Triple triple(llvm::Triple::normalize(
        target.triple.empty() ? llvm::sys::getProcessTriple() : target.triple));
    std::string problem;
    const llvm::Target* backend = llvm::TargetRegistry::lookupTarget(triple.str(), problem);
    if (backend == nullptr || !is_supported(triple)) {
        throw Error({}, fmt::format("cannot make code for the target '{}'", triple.str()),
                    "the targets are x86_64, aarch64 and riscv64, as in aarch64-linux-gnu, with "
                    "64-bit pointers and the system's own kind of object file");
    }
    const Processor processor = target.triple.empty() && target.cpu.empty()
                                    ? this_processor()
                                    : processor_named(target.cpu, *backend, triple);
    llvm::TargetOptions options;
    options.AllowFPOpFusion = llvm::FPOpFusion::Strict;
    return std::unique_ptr<llvm::TargetMachine>(backend->createTargetMachine(
        triple.str(), processor.name, processor.features.getString(), options, llvm::Reloc::PIC_,
        std::nullopt, llvm::CodeGenOptLevel::Default));
}

TargetTraits traits_of(const Target& target) {
    const std::unique_ptr<llvm::TargetMachine> machine = make_machine(target);
    if (!machine->getTargetTriple().isX86()) return {32, 16};
    const llvm::MCSubtargetInfo& features = *machine->getMCSubtargetInfo();
    if (features.checkFeatures("+avx512f"))
        return {32, 64, true, features.checkFeatures("+avx512bw,+avx512vl"),
                features.checkFeatures("+prefer-256-bit") ? 32 : 64};
    return {16, features.checkFeatures("+avx") ? 32 : 16, features.checkFeatures("+fma")};
}

}  // namespace pleat
