use super::*;

#[test]
fn two_halves_of_a_card_leave_each_other_room() {
    let whole = Card::emulated(1000);
    let [one, other] = [(); 2].map(|()| Card::new(whole.driver.clone()).half().unwrap());
    let block = one.allocate::<u8>(480).unwrap();
    assert_eq!([&one, &other, &whole].map(|card| card.free_bytes().unwrap()), [20, 500, 520]);
    drop(block);
    assert_eq!(one.free_bytes().unwrap(), 500);
}
