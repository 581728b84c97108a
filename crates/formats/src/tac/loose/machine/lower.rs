//! Turns the operations of machines into IR.

use cfgopt_ir::{BinaryOp, Builtin, Inst, Operand, Type, Var};

use crate::tac::loose::lower::Lowering;
use crate::tac::loose::syntax::{Bytes, Expr, ExprId, List, Tree};

impl Lowering<'_> {
    /// Notes that the statement which is added next names the type `ty`, as a cast does.
    pub(in crate::tac::loose) fn name_type(&mut self, ty: Type) {
        let block = self.flow.block(self.pos);
        self.named_types.insert((block, self.flow.func.stmts(block).len()), ty);
        self.has_types = true;
    }

    /// Still without its destination.
    pub(in crate::tac::loose) fn load_bytes(&mut self, tree: &Tree, bytes: Bytes) -> Inst {
        let (base, index) = self.base_and_index(tree, bytes.address, false);
        self.name_type(bytes.ty);
        Inst::Load { addressing: bytes.addressing, dest: Var::from_u32(0), base, index }
    }

    pub(in crate::tac::loose) fn store_bytes(&mut self, tree: &Tree, bytes: Bytes, value: ExprId) {
        let (base, index) = self.base_and_index(tree, bytes.address, tree.makes_call(value));
        let value = self.operand(tree, value);
        self.name_type(bytes.ty);
        self.push(Inst::Store { addressing: bytes.addressing, base, index, value });
    }

    /// Still without any destination.
    pub(in crate::tac::loose) fn builtin(
        &mut self,
        tree: &Tree,
        op: Builtin,
        ty: Option<Type>,
        args: &List,
    ) -> Inst {
        let args = self.operands(tree, &tree.values(args).collect::<Vec<_>>());
        if let Some(ty) = ty {
            self.name_type(ty);
        }
        self.has_types = true;
        Inst::Builtin { op, dest: None.into(), args }
    }

    fn base_and_index(&mut self, tree: &Tree, address: ExprId, call_follows: bool) -> (Operand, Operand) {
        let Expr::Binary(BinaryOp::Add, base, index) = tree[address] else {
            return (self.held_operand(tree, address, call_follows), Operand::ZERO);
        };
        let base = self.held_operand(tree, base, call_follows || tree.makes_call(index));
        (base, self.held_operand(tree, index, call_follows))
    }
}
