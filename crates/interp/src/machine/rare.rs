//! The ops that run outside the tight loop.

use cfgopt_ir::Scalar;

use super::Machine;
use crate::code::{Rare, Reg};
use crate::fault::Stop;
use crate::heap::{Origin, to_index};
use crate::{Ending, FaultKind, varargs};

impl Machine<'_> {
    #[inline(always)]
    pub(super) fn rare(&mut self, op: Rare) -> Result<(), Stop> {
        let program = self.program;
        let regs = &mut self.stack[self.at.base..];
        match op {
            Rare::Alloc { dest, cells } => {
                regs[dest as usize] = self.heap.allocate(regs[cells as usize], Origin::Alloc)?
            }
            Rare::Free { pointer } => self.heap.free(regs[pointer as usize])?,
            Rare::NewLocal { dest, origin, cells } => {
                regs[dest as usize] = self.heap.allocate(cells.into(), origin)?;
                self.frames.locals.push(regs[dest as usize]);
            }
            Rare::ReleaseLocals { count } => self.release_locals(count),
            Rare::Throw { value, ty } => {
                self.thrown = regs[value as usize];
                if !self.unwind() {
                    return Err(
                        FaultKind::UncaughtThrow(self.console.text(self.thrown, ty, &self.heap)).into()
                    );
                }
            }
            Rare::Catch { dest } => regs[dest as usize] = self.thrown,
            Rare::Read { dest, ty } => regs[dest as usize] = self.console.read(ty, &mut self.heap)?,
            Rare::Print { values } => {
                self.console.print(&program.shown[values as usize], regs, &self.heap)?
            }
            Rare::Halt => return Err(Stop::Ended(Ending::Exited(0))),
            Rare::EndFragment { result } => {
                let lines = program.shown[result as usize].iter().map(|line| {
                    line.prefix.clone() + &self.console.text(regs[line.reg as usize], line.ty, &self.heap)
                });
                return Err(Stop::Ended(Ending::Fragment(lines.collect())));
            }
            Rare::Fault { kind } => return Err(program.faults[kind as usize].clone().into()),

            Rare::Call { site } => self.call(&program.sites[site as usize])?,
            Rare::Continue => self.continue_task()?,
            Rare::CellBytes { dest, arg } => regs[dest as usize] = self.heap.byte_address(regs[arg as usize]),
            Rare::StrBytes { dest, arg } => regs[dest as usize] = self.heap.str_address(regs[arg as usize]),
            Rare::Slot { dest, slot } => self.new_slot(program.slots[slot as usize], dest)?,
            Rare::Alloca { dest, size } => self.alloca(self.reg(size), dest)?,
            Rare::AllocaRelease { address } => self.release_alloca(self.reg(address))?,
            Rare::EndFrame => self.end_frame(),
            Rare::MemCopy { operands } => {
                let [to, from, len] = self.listed(operands);
                self.heap.copy(to, from, to_index(len))?;
            }
            Rare::MemFill { operands } => {
                let [to, byte, len] = self.listed(operands);
                self.heap.writable(to, to_index(len))?.fill(byte as u8);
            }
            Rare::Cas { width, dest, operands } => {
                let ([address, expected, new], ty) = (self.listed(operands), width.scalar());
                let found = self.heap.load_bytes(address, ty)?;
                if found == expected {
                    self.heap.store_bytes(address, ty, new)?;
                }
                self.set(dest, found);
            }
            Rare::VaStart { list, area } => {
                varargs::start(&mut self.heap, regs[list as usize], regs[area as usize])?
            }
            Rare::VaArg { width, dest, list } => {
                let address = varargs::next(&mut self.heap, regs[list as usize], Scalar::Int)?;
                regs[dest as usize] = self.heap.load_bytes(address, width.scalar())?;
            }
            Rare::VaStruct { list, ty } => {
                let address = varargs::next(&mut self.heap, regs[list as usize], ty)?;
                self.hold_struct(address, ty)?;
            }
            Rare::HoldStruct { address, ty } => self.hold_struct(self.reg(address), ty)?,
            Rare::TakeStruct { dest, slot } => {
                let slot = program.slots[slot as usize];
                self.new_slot(slot, dest)?;
                self.returned_struct.resize(slot.size as usize, 0);
                self.heap.write(self.reg(dest), &self.returned_struct)?;
                self.returned_struct.clear();
            }
        }
        Ok(())
    }

    fn listed<const N: usize>(&self, list: u32) -> [i64; N] {
        let regs: &[Reg] = &self.program.lists[list as usize..];
        std::array::from_fn(|index| self.reg(regs[index]))
    }

    fn hold_struct(&mut self, address: i64, ty: Scalar) -> Result<(), Stop> {
        let size = cfgopt_ir::Type::of(ty).layout().map_or(0, |layout| layout.size());
        self.heap.read(address, size as usize)?.clone_into(&mut self.returned_struct);
        Ok(())
    }
}
