<qgis version="3.40.0" styleCategories="Symbology|Labeling|Fields" labelsEnabled="1">
  <renderer-v2 type="RuleRenderer">
    <rules key="0">
      <rule label="Narrowest place" filter="" symbol="0" key="1" />
    </rules>
    <symbols>
      <symbol type="line" name="0" alpha="1" clip_to_extent="1">
        <layer enabled="1" class="SimpleLine">
          <Option type="Map">
            <Option name="line_color" type="QString" value="#000000" />
            <Option name="line_width" type="QString" value="1.2" />
            <Option name="capstyle" type="QString" value="flat" />
          </Option>
        </layer>
        <layer enabled="1" class="SimpleLine">
          <Option type="Map">
            <Option name="line_color" type="QString" value="#ffffff" />
            <Option name="line_width" type="QString" value="0.8" />
            <Option name="capstyle" type="QString" value="flat" />
          </Option>
        </layer>
      </symbol>
    </symbols>
  </renderer-v2>
  <labeling type="simple">
    <settings>
      <text-style fieldName="format_number(&quot;gap_mm&quot;, 1) || ' mm'" isExpression="1" fontSize="9" fontWeight="75" namedStyle="Bold" forcedBold="1" textColor="#000000">
        <text-buffer bufferDraw="1" bufferSize="1" bufferColor="255,255,255,255" bufferOpacity="1" />
      </text-style>
      <text-format />
      <placement placement="6" dist="4" geometryGeneratorEnabled="1" geometryGeneratorType="PointGeometry" geometryGenerator="centroid(@geometry)" />
      <rendering drawLabels="1" scaleVisibility="1" scaleMin="0" scaleMax="1000" />
      <dd_properties>
        <Option type="Map">
          <Option name="type" type="QString" value="collection" />
          <Option type="Map" name="properties">
            <Option type="Map" name="Priority">
              <Option name="active" type="QString" value="true" />
              <Option name="type" type="QString" value="3" />
              <Option name="expression" type="QString" value="10 / (1 + coalesce(gap_mm, 0) / 20)" />
            </Option>
          </Option>
        </Option>
      </dd_properties>
    </settings>
  </labeling>
  <aliases>
    <alias field="joint_id" name="Joint" />
    <alias field="cell" name="Cell" />
    <alias field="gap_mm" name="Gap (mm)" />
  </aliases>
</qgis>
