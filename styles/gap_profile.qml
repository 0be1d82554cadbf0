<qgis version="3.40.0" styleCategories="Symbology|Labeling|Fields" labelsEnabled="0">
  <renderer-v2 type="RuleRenderer">
    <rules key="0">
      <rule label="Station" filter="" symbol="0" key="1" />
    </rules>
    <symbols>
      <symbol type="line" name="0" alpha="1" clip_to_extent="1">
        <layer enabled="1" class="SimpleLine">
          <Option type="Map">
            <Option name="line_color" type="QString" value="0,229,255,150" />
          </Option>
        </layer>
      </symbol>
    </symbols>
  </renderer-v2>
  <aliases>
    <alias field="joint_id" name="Joint" />
    <alias field="cell" name="Cell" />
    <alias field="station_m" name="Station (m)" />
    <alias field="gap_mm" name="Gap (mm)" />
  </aliases>
</qgis>
