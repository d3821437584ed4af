async def test_a_change_is_explained_after_a_question_back(using, fake_ollama, tmp_path):
    server = fake_ollama()
    rows = [f"{year}-06-01,{shop},5" for year in (2024, 2025) for shop in ("Mill", "Mill", "[b]Q")]
    path = tmp_path / "till.csv"
    path.write_text("\n".join(["day,shop,amount", *rows, "2024-06-01,[b]Q,7"]))
    async with using(path, size=(160, 40)) as user:
        await user.enter("Why did trade fall in 2025?")
        await user.sees('Which measure is "trade"?')
        await user.enter("1")
        await user.sees("Total amount fell by 7 (31.8%)")
        await user.sees("[b]Q", "results")
        assert not server.chats
