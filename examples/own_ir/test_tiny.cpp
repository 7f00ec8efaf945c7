// Compares what tiny.rules declares with what the interpreter does.
#include <pleat/dialect.h>

#include <algorithm>
#include <iostream>

#include "ir.h"

namespace {

pleat::Folded interpret(const pleat::Operation& operation) {
    const auto opcode =
        static_cast<Opcode>(std::ranges::find(opcode_names, operation.name) - opcode_names.begin());
    std::vector<uint32_t> operands;
    operands.reserve(operation.operands.size());
    for (const auto& each : operation.operands)
        operands.push_back(static_cast<uint32_t>(each.bits));
    const std::optional<uint32_t> result = execute(opcode, operands);
    return result ? pleat::Folded::value(*result) : pleat::Folded::undefined();
}

}  // namespace

int main(int argc, char** argv) try {
    const pleat::DialectTestReport report =
        pleat::test_dialect("tiny", {argv + 1, argv + argc}, interpret);
    for (const std::string& each : report.disagreements) std::cout << each << "\n";
    std::cout << report.compared << " cases compared\n";
    return report.passed() ? 0 : 1;
} catch (const std::exception& error) {
    std::cerr << error.what() << "\n";
    return 1;
}
